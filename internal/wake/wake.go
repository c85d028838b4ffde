// Package wake tells a goroutine that there is news, without waiting for it.
package wake

// Up leaves a signal in ch, which has room for one, unless one is there already.
func Up(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
