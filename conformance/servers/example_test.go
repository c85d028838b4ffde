package servers_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quorate-go/quorate/conformance/servers"
)

func ExampleStart() {
	s, err := servers.Start(context.Background(), servers.ZooKeeper)
	if err != nil {
		log.Print(err)
		return
	}
	defer s.Close()
	fmt.Println(s.URL() + "/myapp")
}

func ExampleMember_Isolate() {
	ctx := context.Background()
	s, err := servers.Start(ctx, servers.Etcd, servers.WithMembers(3))
	if err != nil {
		log.Print(err)
		return
	}
	defer s.Close()

	leader, err := s.Leader(ctx)
	if err == nil {
		err = leader.Isolate(ctx)
	}
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(s.Leader(ctx)) // one of the other two
}

func ExampleServer_NewIdentity() {
	ctx := context.Background()
	s, err := servers.Start(ctx, servers.Consul, servers.WithAuth(), servers.WithMutualTLS())
	if err != nil {
		log.Print(err)
		return
	}
	defer s.Close()

	reader, err := s.NewIdentity(ctx, servers.Grant{Prefix: "myapp/", ReadOnly: true})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(s.ClientURL("/myapp", reader)) // for coord.Open
}
