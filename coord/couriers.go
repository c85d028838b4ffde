package coord

import "time"

// courierRest is how long a goroutine that has carried a commit waits for another.
const courierRest = 20 * time.Millisecond

// couriers carry commits. Native clients have deep stacks, and growing a new one
// for each commit would cost a tenth of a round trip.
type couriers chan func()

// run starts errand on a courier that is resting, or else on a new one.
func (c couriers) run(s *Session, errand func()) {
	select {
	case c <- errand:
	default:
		s.conn.spawn(func() { c.serve(s, errand) })
	}
}

func (c couriers) serve(s *Session, errand func()) {
	idle := time.NewTimer(courierRest)
	defer idle.Stop()
	for {
		errand()
		idle.Reset(courierRest)
		select {
		case errand = <-c:
		case <-idle.C:
			return
		case <-s.ctx.Done():
			return
		}
	}
}
