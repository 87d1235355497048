// Package receiver takes webhooks from Chasqui, or from any Standard Webhooks sender, in a Go
// application. It needs only the standard library.
package receiver
