package delivery

// Restore is Replay for a recovery that sends a stretch of history. The delivery takes its event's own place among
// those of its resource, where a replay would go behind them. Otherwise an ordered endpoint would get an event that it
// never had after a newer one that was already waiting.
func (s *Rules) Restore(d *Delivery) {
	s.Replay(d)
	d.Place = d.Event
}
