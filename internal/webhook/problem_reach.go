package webhook

// IsAbout reports whether a tenant's endpoint or source is the problem's subject.
func (p OpenProblem) IsAbout(subject SubjectType, tenant, id string) bool {
	return p.SubjectType == subject && p.Tenant == tenant && p.SubjectID == id
}

// Blocks reports whether a problem that is not a source's own can keep a tenant's payments from its application. They
// pass through the server and the tenant's endpoints, so no source may look healthy while one of those has a problem.
func (p OpenProblem) Blocks(tenant string) bool {
	if p.SubjectType == AboutServer {
		// Webhooks still arrive.
		if p.Kind == ProblemHTTPSAtRisk || p.Kind == ProblemHTTPSExpiring || p.Kind == ProblemMasterKeyLost {
			return false
		}
		// The outbox has only events that the application publishes, and a provider needs no key.
		return p.Kind != ProblemOutboxDown && p.Kind != ProblemOutboxBehind && p.Kind != ProblemOutboxRefused &&
			p.Kind != ProblemKeyExpiring && p.Kind != ProblemKeyExpired
	}
	return p.Tenant == tenant &&
		(p.SubjectType == AboutEndpoint || p.Kind == ProblemPaymentsUnheard || p.Kind == ProblemOrdersUnheard)
}
