// Package manual tests Sluice as a new user meets it: the programs from their archive, an empty cluster, and the commands of the docs.
package manual
