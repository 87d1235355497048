package console

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func retractionRoutes() map[string]handler {
	return map[string]handler{
		"GET retract":               private(showRetractionForm),
		"POST retract":              private(orShow(retract, showRetractionForm)),
		"GET retraction":            private(showRetraction),
		"GET retraction/recipients": private(downloadRecipients),
	}
}

var retractionWords = map[string]string{
	"reach.delivered":  "Delivered",
	"reach.in_flight":  "Being sent now",
	"reach.unanswered": "Perhaps: the answer was lost",
	"reach.errored":    "Perhaps: it answered with an error",
}

// retractionForm counts what a retraction would take back, and only then offers to start it.
type retractionForm struct {
	Query   url.Values
	Action  string
	Reason  string
	Count   *webhook.Retraction
	Earlier list[webhook.Retraction]
}

// retractionRequest reads the conditions from the address, so that the posted form has those that were counted.
func (v *visit) retractionRequest() (webhook.RetractionRequest, error) {
	since, sinceErr := v.timeField("since")
	until, untilErr := v.timeField("until")
	request := webhook.RetractionRequest{
		Since: since, Until: until, Tenant: webhook.NullIfZero(v.tenant),
		Type: webhook.NullIfZero(strings.TrimSpace(v.query.Get("type"))),
	}
	if ids := strings.TrimSpace(v.query.Get("ids")); ids != "" {
		request.IDs = strings.Fields(strings.ReplaceAll(ids, ",", " "))
	}
	return request, v.retractionFaults(request, sinceErr, untilErr)
}

// retractionFaults returns all that is wrong with the conditions. A time that could not be read is unset in the
// request, which would be refused for that a second time.
func (v *visit) retractionFaults(request webhook.RetractionRequest, sinceErr, untilErr error) error {
	if sinceErr != nil {
		return errors.Join(sinceErr, untilErr, v.unknownTenant)
	}
	return errors.Join(untilErr, v.unknownTenant, request.Validate())
}

func showRetractionForm(v *visit) error {
	if !v.Has(service.Administer) {
		return errForbidden
	}
	earlier, err := v.Retractions(v.ctx, v.paging())
	if err != nil {
		return err
	}
	page := retractionForm{
		Query: v.query, Action: v.r.URL.RequestURI(), Reason: v.field("reason"), Earlier: listOf(v, earlier),
	}
	if v.query.Has("since") {
		page.Count, err = v.countRetraction()
	}
	if err := v.showInvalid(cmp.Or(err, v.unknownTenant)); err != nil {
		return err
	}
	return render(v, "retraction_form", page)
}

func (v *visit) countRetraction() (*webhook.Retraction, error) {
	request, err := v.retractionRequest()
	if err != nil {
		return nil, err
	}
	request.DryRun = true
	count, err := v.Retract(v.ctx, request)
	if err != nil {
		return nil, err
	}
	return &count, nil
}

// retract takes back no more events than the reader has seen counted.
func retract(v *visit) error {
	request, err := v.retractionRequest()
	if err != nil {
		return err
	}
	request.Reason = v.field("reason")
	request.MaxEvents, _ = strconv.Atoi(v.field("max_events")) // Without a number, the default limits hold.
	started, err := v.Retract(v.ctx, request)
	if err != nil {
		return err
	}
	return v.redirect(link("retraction", "id", started.ID))
}

type retractionPage struct {
	webhook.Retraction
	Recipients list[webhook.Recipient]
}

func showRetraction(v *visit) error {
	retraction, err := v.Retraction(v.ctx, v.id)
	if err != nil {
		return err
	}
	recipients, err := v.Recipients(v.ctx, v.id, v.paging())
	if err != nil {
		return err
	}
	return render(v, "retraction", retractionPage{retraction, listOf(v, recipients)})
}

func downloadRecipients(v *visit) error {
	file, err := v.RecipientsCSV(v.ctx, v.id)
	if err != nil {
		return err
	}
	return v.download(v.id+"-recipients.csv", file)
}
