package election_test

import (
	"context"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/election"
)

func ExampleElection_Run() {
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	c := must(coord.Open(ctx, "mem://run"))
	defer c.Close()

	err := election.New(c, "/leaders/scheduler").Run(ctx, func(ctx context.Context) error {
		// The guard lets this write through only while the term lasts.
		if _, err := c.Commit(ctx, election.TermOf(ctx).Guard(), coord.CreateOp("/plan", nil)); err != nil {
			return err
		}
		fmt.Println("leading")
		shutDown()
		<-ctx.Done()
		return nil
	})
	fmt.Println(err)
	// Output:
	// leading
	// campaign "/leaders/scheduler": context canceled
}

func ExampleElection_Join() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://join"))
	defer c.Close()

	e := election.New(c, "/leaders/scheduler")
	first, second := must(e.Join(ctx)), must(e.Join(ctx))
	defer second.Close()

	earlier := must(first.Await(ctx))
	fmt.Println("second leads:", second.Term() != nil)
	first.Close()
	later := must(second.Await(ctx))
	fmt.Println("higher token:", later.Token() > earlier.Token())
	// Output:
	// second leads: false
	// higher token: true
}

func ExampleElection_Watch() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://follow"))
	defer c.Close()
	latch := must(election.New(c, "/leaders/api", election.WithID("api-1:8080")).Join(ctx))

	for now, err := range election.New(c, "/leaders/api").Watch(ctx) {
		if err != nil || now.Leader.Token == 0 {
			break
		}
		fmt.Println("leader:", now.Leader.ID)
		latch.Close()
	}
	fmt.Println("no leader")
	// Output:
	// leader: api-1:8080
	// no leader
}

func ExampleElection_Candidates() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://candidates"))
	defer c.Close()
	for _, id := range []string{"api-1", "api-2"} {
		latch := must(election.New(c, "/leaders/api", election.WithID(id)).Join(ctx))
		defer latch.Close()
	}

	e := election.New(c, "/leaders/api")
	fmt.Println(must(e.Leader(ctx)).ID, "leads", len(must(e.Candidates(ctx))), "candidates")
	// Output: api-1 leads 2 candidates
}
