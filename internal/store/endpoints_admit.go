package store

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file has the checks of an endpoint's settings that need the database: its format, its locks and the catalogue.

// admission checks endpoints of one environment within one transaction. It reads each fact once, so that an import
// does not repeat the same queries for every row.
type admission struct {
	*Reader
	usualFormat  func() (string, error)
	catalogue    func() ([]string, error)
	knownFormats map[string]*signing.Format
}

func (r *Reader) admission(env webhook.Environment) *admission {
	return &admission{
		Reader: r, knownFormats: map[string]*signing.Format{},
		usualFormat: sync.OnceValues(func() (string, error) { return r.defaultFormat(env) }),
		catalogue: sync.OnceValues(func() (names []string, err error) {
			err = r.Query(database.Collect(&names), "SELECT name FROM event_types WHERE env = $1 ORDER BY name", env)
			return names, err
		}),
	}
}

// admitNew checks a new endpoint, and gives it the default format and a secret if it has none.
func (r *admission) admitNew(act Action, config *EndpointConfig) error {
	usual, err := r.usualFormat()
	if err != nil {
		return err
	}
	if config.Format = cmp.Or(config.Format, usual); act.ByTenant {
		var changed []string
		if config.Format != usual {
			changed = append(changed, "format")
		}
		if len(config.InForce(r.defaults()).Locked) > 1 {
			changed = append(changed, "locked")
		}
		if err := (webhook.EndpointSettings{}).InForce(r.defaults()).CheckUnlocked(changed...); err != nil {
			return err
		}
	}
	f, err := r.formatOf(act.Tenant.Env, config.Format)
	if err != nil {
		return err
	}
	if config.Secret == "" {
		config.Secret = f.NewSecret()
	}
	if _, err := f.Key(config.Secret); err != nil || config.Moved {
		return err
	}
	return r.checkCatalogued(act.Tenant, config.EventTypes, nil)
}

// admitChange checks an endpoint's new configuration, and returns the fields that it changes once defaults are applied.
func (r *admission) admitChange(act Action, before *Endpoint, config *EndpointConfig) (changed []string, err error) {
	changed, err = before.Config.Differences(config.EndpointChange, r.defaults())
	if err == nil && act.ByTenant {
		err = before.InForce.CheckUnlocked(changed...)
	}
	given := config.Secret
	if err == nil && (slices.Contains(changed, "secret") || slices.Contains(changed, "format")) {
		err = r.fitSecret(before, config)
	}
	if config.Secret != given || config.Secret != before.Config.Secret && !config.Moved {
		config.Retired = nil
	}
	if config.Status != webhook.Disabled {
		config.DisabledReason = ""
	}
	if err != nil || config.Moved {
		return changed, err
	}
	return changed, r.checkCatalogued(act.Tenant, config.EventTypes, before.Config.EventTypes)
}

// fitSecret checks that the format can sign with the secret. An endpoint that moves to Ed25519 gets a key pair.
func (r *admission) fitSecret(before *Endpoint, config *EndpointConfig) error {
	f, err := r.formatOf(before.Tenant.Env, config.Format)
	if err != nil {
		return err
	}
	if f.Settings.Signature.Scheme == webhook.SchemeEd25519 && config.Secret == before.Config.Secret &&
		signing.PublicKey(config.Secret) == "" {
		config.Secret = f.NewSecret()
	}
	_, err = f.Key(config.Secret)
	return err
}

// formatOf finds the format that an endpoint names.
func (r *admission) formatOf(env webhook.Environment, name string) (*signing.Format, error) {
	if f := r.knownFormats[name]; f != nil {
		return f, nil
	}
	f, err := r.format(env, name)
	if apperr.CodeOf(err) != apperr.CodeNotFound {
		r.knownFormats[name] = f
		return f, err
	}
	list, err := r.formats(env)
	var names []string
	for _, known := range list {
		names = append(names, known.Name)
	}
	return nil, cmp.Or(err, apperr.Invalid("format", "must be one of %s", strings.Join(names, ", ")))
}
