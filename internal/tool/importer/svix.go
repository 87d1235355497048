package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Svix says which Svix server to read, and how to name what it has.
type Svix struct {
	URL, Token string
	KeepIDs    bool // name tenants and endpoints by their app_ and ep_ ids, even where they have a uid
}

// ReadSvix makes a tenant of each application, with its endpoints, and a catalogue of the event types.
// If the options name a tenant, it reads only that application.
func (im *Importer) ReadSvix(ctx context.Context, source Svix) (*Plan, error) {
	svix, err := newSvixAPI(source.URL, source.Token)
	if err != nil {
		return nil, err
	}
	apps, err := svixList[svixApplication](ctx, svix, "/app", url.Values{})
	if err != nil {
		return nil, err
	}
	if only := im.options.Tenant; only != "" {
		if apps = slices.DeleteFunc(apps, func(app svixApplication) bool {
			return source.tenantOf(app) != only
		}); len(apps) == 0 {
			return nil, fmt.Errorf("no application in Svix would become the tenant %s, which --tenant or the key names",
				only)
		}
	}
	if len(apps) == 0 {
		return nil, fmt.Errorf("%s has no application; check that the token is that of the right environment",
			svix.base)
	}
	types, err := svixList[svixEventType](ctx, svix, "/event-type",
		url.Values{"include_archived": {"true"}, "with_content": {"true"}})
	if err != nil {
		return nil, err
	}
	endpoints := make([][]svixEndpoint, len(apps))
	_, err = im.options.Each(ctx, len(apps), "applications read", func(i int) (err error) {
		endpoints[i], err = svix.endpoints(ctx, apps[i])
		return err
	})
	if err != nil {
		return nil, err
	}

	plan := &Plan{}
	plan.leave("Svix", "messages, attempts, retries that are waiting, and old secrets that still sign after a rotation")
	for i, app := range apps {
		plan.addApplication(source.tenantOf(app), app, source.KeepIDs)
		for _, endpoint := range endpoints[i] {
			im.addSvixEndpoint(plan,
				Name{source.tenantOf(app), source.nameOf(endpoint.ID, endpoint.UID, webhook.IDSpelling)}, endpoint,
				source.KeepIDs)
		}
	}
	if plan.addSvixTypes(types); len(plan.eventTypes) > webhook.MaxEventTypes {
		return nil, fmt.Errorf(
			"there are %d event types, and a catalogue holds %d; archive in Svix those that are not used",
			len(plan.eventTypes), webhook.MaxEventTypes)
	}
	if err := im.keepStored(ctx, plan); err != nil {
		return nil, err
	}
	return plan, im.addSvixFormat(ctx, plan)
}

// keepStored takes out of the plan the profiles and event types that the server has, and that may have been edited
// there.
func (im *Importer) keepStored(ctx context.Context, plan *Plan) error {
	profiles, types := map[string]webhook.TenantProfile{}, map[string]webhook.EventTypeSettings{}
	plan.knownTypes = map[string]bool{}
	err := eachStored(ctx, im, "/v1/event-types", func(t webhook.EventType) {
		types[t.Name], plan.knownTypes[t.Name] = t.EventTypeSettings, true
	})
	if err != nil || im.options.Overwrite.Covers(webhook.OverwriteAll) {
		return err
	}
	err = eachStored(ctx, im, "/v1/tenants", func(t webhook.TenantEntry) {
		if t.Name != "" || t.Metadata != nil {
			profiles[t.ID] = t.TenantProfile
		}
	})
	plan.tenants = slices.DeleteFunc(plan.tenants, func(t webhook.TenantEntry) bool {
		return isKept(plan, profiles, t.ID, t.TenantProfile)
	})
	plan.eventTypes = slices.DeleteFunc(plan.eventTypes, func(t webhook.EventType) bool {
		return isKept(plan, types, t.Name, t.EventTypeSettings)
	})
	return err
}

// isKept reports whether something is stored under a name, and notes where that differs from the input.
func isKept[Settings any](plan *Plan, stored map[string]Settings, name string, given Settings) bool {
	settings, exists := stored[name]
	if differing, _ := webhook.ChangedFields(settings, given); exists && len(differing) > 0 { // Both came from JSON.
		plan.kept = append(plan.kept, Note{name, strings.Join(differing, ", ") + "; --overwrite all would undo that"})
	}
	return exists
}

// nameOf prefers the uid, by which a platform usually addresses what it has in Svix.
func (s Svix) nameOf(id, uid string, spelling webhook.Spelling) string {
	if s.KeepIDs || !spelling.Allows(uid) {
		return id
	}
	return uid
}

func (s Svix) tenantOf(app svixApplication) string {
	// That id is reserved: a merchant with it would get the operator's notices about all the others.
	if app.UID == webhook.OperatorTenant {
		return app.ID
	}
	return s.nameOf(app.ID, app.UID, webhook.TenantSpelling)
}

func (p *Plan) addApplication(id string, app svixApplication, keepIDs bool) {
	metadata := map[string]string{"svix_app_id": app.ID}
	if app.UID != "" {
		metadata["svix_app_uid"] = app.UID
	}
	maps.Copy(metadata, app.Metadata)
	profile := webhook.TenantProfile{Name: p.fitNote(id, "name", app.Name), Metadata: asJSON(metadata)}
	if len(profile.Metadata) > webhook.MaxMetadata {
		profile.Metadata = asJSON(map[string]string{"svix_app_id": app.ID})
		p.leave(id, "metadata: with the application's ids, it is over %d bytes", webhook.MaxMetadata)
	}
	p.tenants = append(p.tenants, webhook.TenantEntry{ID: id, TenantProfile: profile})
	if !keepIDs && app.UID != "" && app.UID != id {
		p.leave(id, "uid: cannot be a tenant's id, so the application's id is used")
	}
	if app.perSecond() != nil {
		p.leave(id, "throttleRate: only endpoints have a rate_limit")
	}
}

func (r svixRate) perSecond() *float64 {
	if rate := cmp.Or(r.ThrottleRate, r.RateLimit); rate > 0 {
		return &rate
	}
	return nil
}
