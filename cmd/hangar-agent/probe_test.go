//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"testing"
)

// TestMain also serves as a network tool, which tests copy into a sandbox.
func TestMain(m *testing.M) {
	tools := map[string]func(address string) error{"serve": serve, "fetch": fetch, "knock": knock}
	if len(os.Args) != 3 || tools[os.Args[1]] == nil {
		os.Exit(m.Run())
	}
	if err := tools[os.Args[1]](os.Args[2]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// serve tells each client its pid.
func serve(address string) error {
	listener, err := net.Listen("tcp", address)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			fmt.Fprint(conn, "app ", os.Getpid())
			_ = conn.Close()
		}
	}
	return err
}

// fetch prints what a server says, and knows nothing of proxies.
func fetch(address string) error {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		_, err = io.Copy(os.Stdout, conn)
	}
	return err
}

// knock connects to a unix socket, and hangs up.
func knock(path string) error {
	conn, err := net.Dial("unix", path)
	if err != nil {
		return err
	}
	return conn.Close()
}
