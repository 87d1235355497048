// Package oracle has only tests. They let the providers' official libraries judge package provider
// and its mocks, from a module of their own, so that those libraries stay out of Chasqui's.
package oracle
