package console

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/service"
)

// formAnswer is how a form that has acted leads to the next page.
type formAnswer struct {
	Location string   `json:"location"`
	Cookies  []string `json:"cookies"` // They hold the notice.
}

// actOnce runs a form's handler once, however often the form is sent, and gives each repeat the first answer. Without
// that, the second click would find nothing left to do, and the reader would see only its answer.
func (v *visit) actOnce(act handler) (failure error) {
	// All that was typed is part of the key, so a form that has been corrected is a new request.
	request := v.r.URL.RequestURI() + " " + v.r.PostForm.Encode()
	v.Caller = v.Once(request, request)
	header, ran := v.w.Header(), false
	first, err := service.AnswerOnce(v.ctx, v.Caller, func(ctx context.Context) *formAnswer {
		v.ctx, ran = ctx, true
		if failure = act(v); failure != nil || header.Get("Location") == "" {
			return nil
		}
		return &formAnswer{header.Get("Location"), header.Values("Set-Cookie")}
	})
	switch {
	case ran && err != nil: // The reader has the answer, and only a repeat is affected.
		v.console.Log.Warn("a form's answer was not stored", "route", v.r.Pattern, "error", err)
	case err != nil:
		return err
	case !ran:
		header["Set-Cookie"] = first.Cookies
		return v.redirect(first.Location)
	}
	return failure
}
