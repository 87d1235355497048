package outbound

import (
	"crypto/tls"
	"slices"
	"sync"
)

const (
	// sessionMemory bounds all TLS sessions together. One takes 2 to 6 KiB, most of it the server's certificates.
	sessionMemory = 48 << 20
	// maxSession keeps a server with a huge ticket or chain from displacing the sessions of many others.
	maxSession = 32 << 10
)

// sessions holds the TLS sessions of all dialers. They are kept encoded, since parsed certificates are several times
// as large, and of a size that cannot be told.
type sessions struct {
	limit int // in bytes

	mu    sync.Mutex
	saved map[sessionKey]session
	size  int
}

// sessionKey keeps reaches, identities and ports apart. A resumed session skips the exchange of certificates, and
// crypto/tls by itself would go by the host's name alone.
type sessionKey struct {
	dialer  uint64
	address string
}

type session struct{ ticket, state []byte }

func (s session) size() int { return len(s.ticket) + len(s.state) }

func newSessions(limit int) *sessions {
	return &sessions{limit: limit, saved: map[sessionKey]session{}}
}

// replace saves a session, or only forgets the previous one if the new one is empty or too large.
func (s *sessions) replace(key sessionKey, next session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(key)
	if next.size() == 0 || next.size() > maxSession {
		return
	}
	// Random ones give way. When hosts take turns, the oldest is the one that is needed next.
	for other := range s.saved {
		if s.size+next.size() <= s.limit {
			break
		}
		s.forget(other)
	}
	s.saved[key] = next
	s.size += next.size()
}

func (s *sessions) forget(key sessionKey) {
	s.size -= s.saved[key].size()
	delete(s.saved, key)
}

// sessionSlot is the tls.ClientSessionCache of one key.
type sessionSlot struct {
	all *sessions
	key sessionKey
}

func (s sessionSlot) Get(string) (*tls.ClientSessionState, bool) {
	s.all.mu.Lock()
	saved, found := s.all.saved[s.key]
	s.all.mu.Unlock()
	if !found {
		return nil, false
	}
	state, err := tls.ParseSessionState(saved.state)
	if err != nil {
		return nil, false
	}
	resumable, err := tls.NewResumptionState(saved.ticket, state)
	return resumable, err == nil
}

func (s sessionSlot) Put(_ string, resumable *tls.ClientSessionState) {
	var next session
	if ticket, state, err := resumable.ResumptionState(); err == nil && state != nil {
		if encoded, err := state.Bytes(); err == nil {
			next = session{slices.Clone(ticket), slices.Clone(encoded)} // The originals lie in larger buffers.
		}
	}
	s.all.replace(s.key, next)
}
