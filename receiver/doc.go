// Package receiver takes webhooks from Chasqui, or from any Standard Webhooks sender, in a Go
// application. It needs only the standard library.
//
// An [Inbox] is an [net/http.Handler] that verifies each event and stores it in the application's
// own SQLite or PostgreSQL database before it answers. [Inbox.Run] then calls the application's
// [Func] in the transaction that marks the event done. So what the function writes takes effect
// once, despite duplicates, crashes and other processes.
//
// An application with a queue of its own needs only a [Verifier] and [ID].
package receiver
