package store

import (
	"context"
	"testing"
)

func TestAWholeRequestIsAnsweredOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		request := act
		request.Repeat = Repeat{Key: "key", Request: "request"}
		send := func(ctx context.Context, do func(context.Context) *string) *string {
			return ok(AnswerOnce(ctx, f.Store, request, do))(f)
		}
		answering := func(text string) func(context.Context) *string {
			return func(context.Context) *string { return &text }
		}
		send(ctx, func(context.Context) *string { return nil })
		f.want(f.count("repeats"), 0) // A refusal leaves nothing behind.

		hungUp, hangUp := context.WithCancel(ctx)
		hangUp()
		send(hungUp, func(lasting context.Context) *string {
			f.must(lasting.Err())
			_, err := AnswerOnce(hungUp, f.Store, request, answering("while the first is running"))
			f.want(err, context.Canceled)
			return new("first")
		})
		f.want(*send(ctx, answering("second")), "first")

		request.Repeat.Key = "of a node that froze"
		send(ctx, func(context.Context) *string {
			f.advance(answerPatience)
			f.want(*send(ctx, answering("in its place")), "in its place")
			return nil
		})
	})
}

func TestKeepingAnAnswerCostsATenantNoChange(t *testing.T) {
	onBoth(t, func(f *fixture) {
		request := act
		request.ByTenant = true
		send := func(key string) {
			request.Repeat = Repeat{Key: key, Request: key}
			ok(AnswerOnce(ctx, f.Store, request, func(context.Context) *string { return &key }))(f)
		}
		send("kept")
		f.want([]any{f.count("repeats"), f.count("allowances WHERE kind = 'changes'")}, "[1 0]")

		f.tamper("UPDATE allowances SET full_at = $1", f.now().AddDate(0, 0, Changes.AtOnce/Changes.ADay).UnixMicro())
		send("answered, and past the allowance")
		f.want(f.count("repeats"), 1)
	})
}
