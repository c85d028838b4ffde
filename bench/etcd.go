package main

import (
	"context"
	"errors"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	recipe "go.etcd.io/etcd/client/v3/experimental/recipes"
	"go.uber.org/zap"
)

type etcdClient struct {
	conn    *clientv3.Client
	session *concurrency.Session
	root    string
}

func dialEtcd(ctx context.Context, s *site) (client, error) {
	conn, err := clientv3.New(clientv3.Config{Endpoints: s.hosts, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	session, err := concurrency.NewSession(conn, concurrency.WithContext(ctx), concurrency.WithTTL(int(sessionTTL.Seconds())))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return etcdClient{conn, session, s.namespace}, nil
}

func (c etcdClient) Close() error { return errors.Join(c.session.Close(), c.conn.Close()) }

func (c etcdClient) mutex(path string) acquire {
	m := concurrency.NewMutex(c.session, c.root+path)
	return inTurn(func(ctx context.Context) (release, error) { return m.Unlock, m.Lock(ctx) })
}

func (c etcdClient) increment(ctx context.Context, path string) error {
	_, err := concurrency.NewSTM(c.conn, func(stm concurrency.STM) error {
		stm.Put(c.root+path, string(plusOne([]byte(stm.Get(c.root+path)))))
		return nil
	}, concurrency.WithAbortContext(ctx))
	return err
}

func (c etcdClient) count(ctx context.Context, path string) (int64, error) {
	data, err := c.get(ctx, path, current)
	return decimal(data), err
}

func (c etcdClient) producer(path string) func(context.Context, int) error {
	q := recipe.NewQueue(c.conn, c.root+path)
	return func(_ context.Context, item int) error { return q.Enqueue(strconv.Itoa(item)) }
}

func (c etcdClient) consume(_ context.Context, path string, handle func(int) bool) error {
	q := recipe.NewQueue(c.conn, c.root+path)
	for {
		item, err := q.Dequeue()
		if err != nil || !handle(int(decimal([]byte(item)))) {
			return err
		}
	}
}

func (c etcdClient) load(ctx context.Context, path string) (int, func() error, error) {
	reply, err := c.conn.Get(ctx, c.root+path+"/", clientv3.WithPrefix())
	if err != nil {
		return 0, nil, err
	}
	return len(reply.Kvs), func() error { return nil }, nil
}

func (c etcdClient) get(ctx context.Context, path string, level consistency) ([]byte, error) {
	var options []clientv3.OpOption
	if level == relaxed {
		options = append(options, clientv3.WithSerializable())
	}
	reply, err := c.conn.Get(ctx, c.root+path, options...)
	if err != nil || len(reply.Kvs) == 0 {
		return nil, err
	}
	return reply.Kvs[0].Value, nil
}

func (c etcdClient) set(ctx context.Context, path string, data []byte) error {
	_, err := c.conn.Put(ctx, c.root+path, string(data))
	return err
}
