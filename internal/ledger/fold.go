package ledger

import (
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Fact is what a webhook says of a payment whose provider has no lookup. Without a text, the payment is only folded anew.
type Fact struct{ PaymentID, Account, Text string }

// Fold adds facts to a source's payments, and sends payment.reconciled for each that they change. That is in the
// transaction that stores their webhooks, so none is acknowledged without its effect.
func (t *Txn) Fold(source *Source, facts ...Fact) error {
	folder := catalog.FolderOf(source.Config.SourceSettings)
	if folder == nil {
		return fmt.Errorf("the source %s cannot fold its payments", source.ID)
	}
	var ids []string
	texts, accounts := map[string][]string{}, map[string]string{}
	for _, fact := range facts {
		if _, listed := accounts[fact.PaymentID]; !listed {
			ids, accounts[fact.PaymentID] = append(ids, fact.PaymentID), fact.Account
		}
		if fact.Text != "" {
			texts[fact.PaymentID] = append(texts[fact.PaymentID], fact.Text)
		}
	}
	b, changes := t.Book(source), &Submission{Tenant: source.Tenant}
	if err := b.Load(&t.Reader, ids...); err != nil {
		return err
	}
	for _, id := range ids {
		record := b.Record(id)
		if len(texts[id]) == 0 && record.Payment.Memo == "" {
			continue
		}
		found, err := folder.Fold(record.Payment.Memo, texts[id]...)
		if err != nil {
			return fmt.Errorf("fold the payment %s of the source %s: %w", id, source.ID, err)
		}
		if update, changed := record.Fold(found, accounts[id], t.Now); changed {
			changes.Entries = append(changes.Entries, reconciledEvent(source, update))
		}
	}
	if len(changes.Entries) == 0 {
		return nil
	}
	return t.submit(changes)
}

// foldNew folds the facts in a submission's new events.
func (in *intake) foldNew(s *Submission) error {
	var facts []Fact
	for i, receipt := range s.Receipts {
		if entry := s.Entries[i]; entry.Fact != "" && !receipt.Duplicate && !s.withholds(entry) {
			facts = append(facts, Fact{entry.PaymentID(), webhook.ZeroIfNull(entry.Source).Account, entry.Fact})
		}
	}
	if len(facts) == 0 {
		return nil
	}
	return in.Fold(s.Source, facts...)
}
