package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/fleets"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// The Fleet, and the cluster that is its hub.
const fleetName, hubName = "shop", "hub"

var fleetRef = v1alpha1.FleetRef{Name: fleetName, Namespace: Namespace, Cluster: hubName}

// FleetConfig describes a Fleet's world.
type FleetConfig struct {
	// Config applies to every application, and to the hub.
	Config
	// Sites name the clusters, and Services the applications in each.
	Sites, Services []string
	// Rollout is further fields of each Rollout's spec.
	Rollout string
}

// Fleet is one run of several clusters on one clock, with a hub of its own.
//
// A Cluster holds one application, so each Site is made of one for each service. Only a visit from the hub sees them together.
type Fleet struct {
	*scheduler
	Sites []*Site
	// Hub has the Fleet, and no Rollout.
	Hub *Cluster

	config FleetConfig
	spec   string
	hub    *fleets.Hub
	temporal
	fleetChecks
}

// NewFleet returns clusters in which every service has version 1, has been adopted, and names the Fleet. That does not exist yet.
func NewFleet(config FleetConfig) *Fleet {
	f := &Fleet{scheduler: &scheduler{random: newRandom(config.Seed, 0), now: epoch}, config: config, fleetChecks: newFleetChecks()}
	f.Hub = f.newCluster(hubName)
	f.Hub.api.watch(f.fleetChanged)
	w := f.Hub.workers[0]
	f.hub = &fleets.Hub{Kube: w.rollouts.Kube, Cluster: hubName, Metrics: recorder}
	for _, name := range config.Sites {
		f.Sites = append(f.Sites, f.newSite(name))
	}
	for m := range f.Members {
		m.CreateRollout(fmt.Sprintf("{confirm: {drain: 1s}, fleet: {name: %s, cluster: %s}}", fleetName, hubName))
		must(nil, m.Patch(write.Rollout, app, "{spec: {%s}}", config.Rollout))
		m.Label("1")
	}
	f.Settle()
	return f
}

func (f *Fleet) newCluster(name string) *Cluster {
	config := f.config.Config
	if log := config.Log; log != nil {
		config.Log = func(line string) { log(line[:11] + fmt.Sprintf("%-18s", name) + line[11:]) }
	}
	return newOn(f.scheduler, config)
}

// Members yields every service of every site.
func (f *Fleet) Members(yield func(*Member) bool) {
	for _, site := range f.Sites {
		for _, m := range site.Members {
			if !yield(m) {
				return
			}
		}
	}
}

// Site returns the one with a name.
func (f *Fleet) Site(name string) *Site {
	return f.Sites[slices.IndexFunc(f.Sites, func(s *Site) bool { return s.Name == name })]
}

// Member returns one service of one site.
func (f *Fleet) Member(site, service string) *Member {
	return f.Site(site).Members[slices.Index(f.config.Services, service)]
}

// Create creates the Fleet with a spec, given as YAML.
func (f *Fleet) Create(spec string) {
	f.spec = spec
	f.Hub.apply(write.Fleet, fields{"metadata": fields{"name": fleetName}, "spec": merge(fields{"onFailure": "Revert"}, parse(spec))})
}

// Remake deletes the Fleet and creates it again, as a restore from a backup does. It loses its status and its requests.
func (f *Fleet) Remake() {
	f.Hub.Delete(write.Fleet, fleetName)
	f.Create(f.spec)
}

// Backup returns a function that puts the Fleet back as it is now, as a restore of etcd does.
func (f *Fleet) Backup() (restore func()) {
	saved := f.Hub.api.get(write.Fleet, fleetName)
	return func() {
		f.Hub.logf("The Fleet is restored")
		must(f.Hub.api.save(user, write.Fleet, f.Hub.api.get(write.Fleet, fleetName), saved.fields))
	}
}

// Object returns the Fleet, or nil.
func (f *Fleet) Object() *v1alpha1.Fleet {
	return viewOf[*v1alpha1.Fleet](f.Hub.api.get(write.Fleet, fleetName))
}

// Status is the Fleet's status. It is empty if there is no Fleet.
func (f *Fleet) Status() v1alpha1.FleetStatus {
	return cmp.Or(f.Object(), &v1alpha1.Fleet{}).Status
}

// Ask makes a request by the rules of the CLI, and returns its refusal if there is one.
func (f *Fleet) Ask(command fleet.Command) error {
	stored := f.Object()
	decision, err := fleet.Ask(fleet.CommandSnapshot{Fleet: stored, Seen: stored, Requester: control.Requester{User: "dev", At: f.now}}, command)
	if decision.Write != nil {
		f.Hub.logf("%s", decision.Message)
		must(f.Hub.api.patch(user, write.Fleet, fleetName, asJSON(decision.Write.Body)))
	}
	return err
}

// Await runs all clusters until a condition holds, for at most a time on the fake clock. It reports whether the condition has come true.
func (f *Fleet) Await(limit time.Duration, condition func() bool) bool {
	return f.await(limit, condition, func(next time.Time) {
		for m := range f.Members {
			m.checkQuietUntil(next)
		}
	})
}

// Run runs all clusters for a time.
func (f *Fleet) Run(d time.Duration) { f.Await(d, func() bool { return false }) }

// Settle runs all clusters until nothing more will ever happen by itself. That they get there is an invariant.
func (f *Fleet) Settle() {
	if !f.Await(2*time.Hour, func() bool { return len(f.events) == 0 }) {
		f.Hub.violate(ComesToRest, "the Fleet is still busy after two hours: %s", f.Status().Message)
	}
}

// Calm switches the faults of every worker off.
func (f *Fleet) Calm() {
	f.Hub.calm = true
	for m := range f.Members {
		m.calm = true
	}
}

// Close ends the tasks that are still waiting.
func (f *Fleet) Close() {
	f.Hub.Close()
	for m := range f.Members {
		m.Close()
	}
	for _, t := range f.tasks {
		t.stop()
	}
}

// A Site is one cluster of a Fleet's waves.
type Site struct {
	Name    string
	Members []*Member

	fleet *Fleet
	// rollouts has the members' Rollouts, each under its service's name.
	rollouts *store
	visitor  *fleets.Members
	// down is true while no worker runs, and cutOff while they cannot reach Temporal.
	down, cutOff bool
}

// A Member is one service in one site.
type Member struct {
	*Cluster
	Site    *Site
	Service string
	news    fleet.News
}

func (m *Member) String() string { return m.Service + " in " + m.Site.Name }

func (f *Fleet) newSite(name string) *Site {
	site := &Site{Name: name, fleet: f, rollouts: newStore()}
	for _, service := range f.config.Services {
		m := &Member{Cluster: f.newCluster(name + "/" + service), Site: site, Service: service}
		m.api.watch(m.changed)
		site.Members = append(site.Members, m)
	}
	w := site.Members[0].workers[0]
	client := &kube.Client{Live: site.rollouts.ViewAfter(w.beforeRequest), Dynamic: siteConnection{site: site}}
	site.visitor = &fleets.Members{Kube: reconcile.Kube{Client: client, Cache: site.rollouts.Cache, Events: w, Log: zap.NewNop(), Runtime: f.scheduler}}
	return site
}

// changed keeps the site's view of the Rollout current, and stands in for the dispatcher in waking the hub.
func (m *Member) changed(changed change) {
	if changed.object().kind != write.Rollout {
		return
	}
	renamed := m.renamed(changed.object())
	if changed.is == nil {
		m.Site.rollouts.apply(change{was: renamed})
	} else {
		m.Site.rollouts.apply(change{is: renamed})
	}
	f := m.Site.fleet
	f.checkMember(m, changed)
	if news := fleet.NewsOf(m.Rollout(), v1alpha1.ClusterName(m.Site.Name)); news != m.news {
		m.news = news
		f.after(f.upTo(50*time.Millisecond), m.Site.signal)
	}
}

func (m *Member) renamed(o *object) *object {
	view := *viewOf[*v1alpha1.Rollout](o)
	view.Name = m.Service
	return &object{o.kind, merge(o.fields, fields{"metadata": fields{"name": m.Service}}), &view}
}

// Label sets the Deployment's version.
func (m *Member) Label(version string) {
	must(nil, m.Patch(m.Kind(), app, "{metadata: {labels: {%s: %q}}}", v1alpha1.LabelVersion, version))
}

// Deploy sets the Deployment's version and image in one write.
func (m *Member) Deploy(version, image string) {
	m.Site.fleet.images[deployment{m, version}] = image
	must(nil, m.Patch(m.Kind(), app, "{metadata: {labels: {%s: %q}}, spec: {template: {spec: {containers: [{name: app, image: %q}]}}}}", v1alpha1.LabelVersion, version, image))
}

// StableImage returns the image of the revision that is stable, or nothing.
func (m *Member) StableImage() string {
	if stable := m.Status().Stable; stable != nil {
		return m.imageOfRevision(stable.Revision)
	}
	return ""
}

func (m *Member) imageOfRevision(name string) string {
	return imageOf(at(m.api.get(write.Revision, name).fields, "data", "spec", "template"))
}
