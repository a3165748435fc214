//go:build linux

// Command forget has epoll watch two pipes, and then only the first. It prints "waiting", and at a
// line of input it writes to both and prints those that epoll reports: "first", if all is well.
package main

import (
	"fmt"
	"log"
	"os"
	"syscall"
)

func main() {
	epoll, err := syscall.EpollCreate1(0)
	must(err)
	var pipes [2][2]int
	for i := range pipes {
		must(syscall.Pipe(pipes[i][:]))
		must(syscall.EpollCtl(epoll, syscall.EPOLL_CTL_ADD, pipes[i][0], &syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(i)}))
	}
	writeToBoth := func() {
		for _, pipe := range pipes {
			_, err := syscall.Write(pipe[1], []byte{0})
			must(err)
		}
	}
	report := func() {
		events := make([]syscall.EpollEvent, len(pipes))
		n, err := syscall.EpollWait(epoll, events, 0)
		must(err)
		for _, event := range events[:n] {
			fmt.Println([]string{"first", "second"}[event.Fd])
		}
	}

	// Events that are gone when epoll looks leave the two linked to each other in gVisor's lists.
	writeToBoth()
	for _, pipe := range pipes {
		_, err := syscall.Read(pipe[0], make([]byte, 1))
		must(err)
	}
	report()
	must(syscall.EpollCtl(epoll, syscall.EPOLL_CTL_DEL, pipes[1][0], nil))

	fmt.Println("waiting")
	_, err = os.Stdin.Read(make([]byte, 1))
	must(err)
	writeToBoth()
	report()
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
