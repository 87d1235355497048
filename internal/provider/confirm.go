package provider

import "net/http"

// notFoundAsks is how often a route must answer 404 before that is believed.
const notFoundAsks = 3

// Confirming returns a client that asks again after a 404, for the routes that a provider does without
// when they are Withheld. Otherwise one stray 404 would settle a payment without its dispute or its refunds.
func Confirming(client Doer) Doer { return confirming{client} }

type confirming struct{ client Doer }

func (c confirming) Do(request *http.Request) (*http.Response, error) {
	for asked := 1; ; asked++ {
		response, err := c.client.Do(request.Clone(request.Context()))
		if err != nil || response.StatusCode != http.StatusNotFound || asked == notFoundAsks {
			return response, err
		}
		_ = response.Body.Close()
	}
}
