package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Report is the result of a run.
type Report struct {
	Version    string  `json:"version"`
	Engine     string  `json:"engine"` // sqlite or postgres
	System     string  `json:"system"`
	Processors int     `json:"processors"` // shared by the server, the load and the endpoints
	Options    Options `json:"options"`
	EventBytes int     `json:"event_bytes"`

	Publish          Path    `json:"publish"`
	Receive          Path    `json:"receive"`
	ReceiveToPublish float64 `json:"receive_to_publish"` // of their events a second
	// On the outbox's path a request is the application's INSERT with its commit.
	Outbox          Path    `json:"outbox,omitzero"`
	OutboxToPublish float64 `json:"outbox_to_publish,omitzero"`

	// CPUNote says what the paths' CPU times leave out, if anything.
	CPUNote        string `json:"cpu_note,omitzero"`
	AcceptedByNode []int  `json:"accepted_by_node"` // on both paths
	// PeakMemoryMiB is the largest node's resident memory, set-up included. It is 0 on systems other than Linux and
	// macOS.
	PeakMemoryMiB float64 `json:"peak_memory_mib,omitzero"`
	// HungDeliveries and OpenWatches are the server's own counts at the end.
	HungDeliveries int `json:"hung_deliveries"`
	OpenWatches    int `json:"open_watches"`
	Lookups        int `json:"lookups"` // made during the measurement
}

// Path is how events fared on one way through the server.
type Path struct {
	// EventsPerSecond counts deliveries, from the first request to the last arrival.
	EventsPerSecond float64 `json:"events_per_second"`
	// Response is the time from a request to its response, and Delivery from a request to its webhook's arrival.
	Response Latency `json:"answer_ms"`
	Delivery Latency `json:"delivery_ms"`
	CPU      CPUTime `json:"cpu_us_per_event,omitzero"`

	Delivered int `json:"delivered"`
	Refused   int `json:"refused"`  // answered 503, and not sent again
	Lost      int `json:"lost"`     // accepted, but never arrived
	Repeated  int `json:"repeated"` // arrivals after an event's first
	Removed   int `json:"removed"`  // older events that retention removed meanwhile
}

// CPUTime is in microseconds for each delivered event. The load and the endpoints are not in it.
type CPUTime struct {
	Nodes    float64 `json:"nodes"` // with SQLite, which runs inside the node
	Postgres float64 `json:"postgres,omitzero"`
	Total    float64 `json:"total"`
}

// Latency holds percentiles in milliseconds.
type Latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

func summarize(rounds []*round) (path Path) {
	var answers, deliveries []time.Duration
	var elapsed time.Duration
	var cpu cpuTicks
	for _, r := range rounds {
		ended := r.began
		for i := range r.events {
			event := &r.events[i]
			switch arrived := time.Duration(event.arrived.Load()); {
			case event.accepted == 0:
				path.Refused++
				continue
			case arrived == 0:
				path.Lost++
			default:
				deliveries, ended = append(deliveries, arrived-event.sent), max(ended, arrived)
			}
			answers = append(answers, event.accepted-event.sent)
		}
		elapsed += ended - r.began
		path.Repeated += int(r.repeats.Load())
		path.Removed += r.removed
		cpu = cpuTicks{cpu.nodes + r.cpu.nodes, cpu.database + r.cpu.database}
	}
	path.Delivered, path.Response, path.Delivery = len(deliveries), percentiles(answers), percentiles(deliveries)
	if elapsed > 0 {
		path.EventsPerSecond = float64(path.Delivered) / elapsed.Seconds()
		each := func(ticks int64) float64 { return float64(ticks) * (1e6 / ticksPerSecond) / float64(path.Delivered) }
		path.CPU = CPUTime{Nodes: each(cpu.nodes), Postgres: each(cpu.database), Total: each(cpu.nodes + cpu.database)}
	}
	return path
}

func acceptedByNode(nodes int, rounds []*round) []int {
	counts := make([]int, nodes)
	for _, r := range rounds {
		for i := range r.events {
			if event := &r.events[i]; event.accepted != 0 {
				counts[event.node]++
			}
		}
	}
	return counts
}

// percentiles are by nearest rank.
func percentiles(times []time.Duration) Latency {
	if len(times) == 0 {
		return Latency{}
	}
	slices.Sort(times)
	at := func(percent int) float64 { return float64(times[(len(times)*percent-1)/100].Microseconds()) / 1000 }
	return Latency{P50: at(50), P90: at(90), P99: at(99), Max: at(100)}
}

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	o, pace := r.Options, "as fast as they are accepted"
	if o.Rate > 0 {
		pace = fmt.Sprintf("%d a second", o.Rate)
	}
	fmt.Fprintf(&text, "Chasqui %s on %s, %s, %d processors shared with the load\n", r.Version, r.Engine,
		r.System, r.Processors)
	fmt.Fprintf(&text, "%d events of %d bytes on each path, one a request, %s\n", o.Events, r.EventBytes, pace)
	fmt.Fprintf(&text, "%d publishers, %d tenants\n", o.Publishers, o.Tenants)
	if o.HTTPS {
		text.WriteString("Each tenant has an HTTPS host of its own\n")
	}
	if o.Delay > 0 {
		fmt.Fprintf(&text, "Endpoints answer after %s\n", o.Delay)
	}
	if o.HangUp {
		text.WriteString("Endpoints close each connection after one answer\n")
	}
	if o.Nodes > 1 {
		fmt.Fprintf(&text, "%d nodes, which accepted %v events\n", o.Nodes, r.AcceptedByNode)
	}
	if o.Retention != 0 {
		fmt.Fprintf(&text, "Meanwhile retention removed events after %s\n", o.Retention)
	}
	if o.Payments {
		text.WriteString("Each event names a payment; published ones have their own id and a snapshot\n")
	}
	if o.Hung > 0 {
		fmt.Fprintf(&text, "Meanwhile %d deliveries were pending for %d hung endpoints\n", r.HungDeliveries, o.Hung)
	}
	if o.Watches > 0 {
		fmt.Fprintf(&text, "Meanwhile %d watches were open, with %d lookups\n", r.OpenWatches, r.Lookups)
	}

	r.writeTable(&text)
	fmt.Fprintf(&text, "\nReceiving ran at %.2f of the rate of publishing.\n", r.ReceiveToPublish)
	if o.Outbox {
		fmt.Fprintf(&text,
			"The outbox ran at %.2f of it, with %.1f ms from the start of a commit to its arrival at the 99th percentile.\n", r.OutboxToPublish, r.Outbox.Delivery.P99)
	}
	if o.Outbox && o.Rate == 0 {
		text.WriteString("Nothing holds inserts back, so that time includes a backlog. Use --rate to measure it.\n")
	}
	if r.CPUNote != "" {
		text.WriteString(r.CPUNote + "\n")
	}
	switch {
	case r.PeakMemoryMiB > 0 && o.Nodes > 1:
		fmt.Fprintf(&text, "The largest node's peak memory was %.0f MiB.\n", r.PeakMemoryMiB)
	case r.PeakMemoryMiB > 0:
		fmt.Fprintf(&text, "The server's peak memory was %.0f MiB.\n", r.PeakMemoryMiB)
	default:
		text.WriteString("Peak memory is not measured on this system.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Report) writeTable(text *strings.Builder) {
	paths := []Path{r.Publish, r.Receive}
	fmt.Fprintf(text, "\n%-18s%20s%20s", "", "publish, deliver", "receive, forward")
	if r.Options.Outbox {
		paths = append(paths, r.Outbox)
		fmt.Fprintf(text, "%20s", "outbox, deliver")
	}
	text.WriteString("\n")
	row := func(name string, decimals int, figure func(Path) float64) {
		fmt.Fprintf(text, "%-18s", name)
		for _, path := range paths {
			fmt.Fprintf(text, "%20.*f", decimals, figure(path))
		}
		text.WriteString("\n")
	}
	row("events a second", 0, func(p Path) float64 { return p.EventsPerSecond })
	row("answer p50, ms", 1, func(p Path) float64 { return p.Response.P50 })
	row("answer p99, ms", 1, func(p Path) float64 { return p.Response.P99 })
	row("delivery p50, ms", 1, func(p Path) float64 { return p.Delivery.P50 })
	row("delivery p90, ms", 1, func(p Path) float64 { return p.Delivery.P90 })
	row("delivery p99, ms", 1, func(p Path) float64 { return p.Delivery.P99 })
	row("delivery max, ms", 1, func(p Path) float64 { return p.Delivery.Max })
	row("delivered", 0, func(p Path) float64 { return float64(p.Delivered) })
	row("refused with 503", 0, func(p Path) float64 { return float64(p.Refused) })
	row("lost", 0, func(p Path) float64 { return float64(p.Lost) })
	row("repeated", 0, func(p Path) float64 { return float64(p.Repeated) })
	if r.Options.Retention != 0 {
		row("removed meanwhile", 0, func(p Path) float64 { return float64(p.Removed) })
	}
	if r.Publish.CPU.Total+r.Receive.CPU.Total > 0 {
		row("CPU an event, µs", 0, func(p Path) float64 { return p.CPU.Total })
	}
	if r.Publish.CPU.Postgres+r.Receive.CPU.Postgres > 0 {
		row("  in PostgreSQL", 0, func(p Path) float64 { return p.CPU.Postgres })
	}
}
