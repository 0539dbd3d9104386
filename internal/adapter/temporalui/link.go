// Package temporalui builds links to pages of Temporal's UI.
package temporalui

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// These are the defaults of Temporal's clients.
const defaultServer, defaultNamespace = "localhost:7233", "default"

// Link returns the page of a workflow in Temporal's UI or, with no ID, the list. Without the UI's address it derives one from the server's.
func Link(ui, server, namespace, workflowID string) (string, error) {
	if ui == "" {
		ui = defaultAddress(cmp.Or(server, defaultServer))
	}
	base, err := url.Parse(ui)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return "", errors.New("give the address of Temporal's UI as an http or https URL, with --ui-address or SLUICE_UI_ADDRESS")
	}
	// Links end up in status and in chat, where a password must not.
	base.User = nil
	link := strings.TrimRight(base.String(), "/") + "/namespaces/" + url.PathEscape(cmp.Or(namespace, defaultNamespace)) + "/workflows"
	if workflowID != "" {
		link += "/" + url.PathEscape(workflowID)
	}
	return link, nil
}

// IsCloud reports whether a server, given as HOST:PORT, is Temporal Cloud.
func IsCloud(server string) bool {
	host, _, _ := net.SplitHostPort(server)
	return strings.HasSuffix(host, ".tmprl.cloud") || strings.HasSuffix(host, ".api.temporal.io")
}

// defaultAddress returns the address of Temporal Cloud's UI or, for any other server, that of a development server's UI.
func defaultAddress(server string) string {
	host, port, err := net.SplitHostPort(server)
	number, _ := strconv.Atoi(port)
	switch {
	case err != nil || number == 0:
		return ""
	case IsCloud(server):
		return "https://cloud.temporal.io"
	default:
		return "http://" + net.JoinHostPort(host, strconv.Itoa(number+1000))
	}
}
