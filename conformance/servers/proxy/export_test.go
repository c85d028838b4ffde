package proxy

// HasDropped reports whether an open connection has lost bytes.
func (p *Proxy) HasDropped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.lost != [2]bool{} {
			return true
		}
	}
	return false
}
