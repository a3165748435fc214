//go:build linux

// Command watch prints "watching", and then the name of each file that is written in the folders it is given.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"syscall"
)

func main() {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK) // so that it waits in epoll, as Node does
	must(err)
	for _, folder := range os.Args[1:] {
		_, err := syscall.InotifyAddWatch(fd, folder, syscall.IN_CLOSE_WRITE)
		must(err)
	}
	fmt.Println("watching")
	// There is room for one event alone, if its name has at most 15 bytes.
	events, event := os.NewFile(uintptr(fd), "inotify"), make([]byte, 2*syscall.SizeofInotifyEvent)
	for {
		n, err := events.Read(event)
		must(err)
		fmt.Printf("%s\n", bytes.TrimRight(event[syscall.SizeofInotifyEvent:n], "\x00"))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
