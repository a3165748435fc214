// Command echo is the one program of hangartest.EchoImage, which describes it.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if status := os.Getenv("EXIT"); status != "" {
		exit(status)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
	go func() {
		log.Println("stopping on signal:", <-signals)
		os.Exit(0)
	}()

	say("/{$}", func(*http.Request) (any, error) { return "echo", nil })
	say("/id", func(*http.Request) (any, error) { return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), nil })
	say("/capabilities", capabilities)
	say("/dir", func(*http.Request) (any, error) { return os.Getwd() })
	say("/args", func(*http.Request) (any, error) { return strings.Join(os.Args, "\n"), nil })
	say("/env", func(*http.Request) (any, error) { return strings.Join(os.Environ(), "\n"), nil })
	say("/env/{name}", func(r *http.Request) (any, error) { return os.Getenv(r.PathValue("name")), nil })
	say("GET /file/{path...}", read)
	say("PUT /file/{path...}", write)
	say("/size/{path...}", size)
	say("/fetch", fetch)
	say("/log/{text}", func(r *http.Request) (any, error) { return fmt.Println(r.PathValue("text")) })
	say("/exit/{status}", func(r *http.Request) (any, error) {
		time.AfterFunc(50*time.Millisecond, func() { exit(r.PathValue("status")) })
		return "bye", nil
	})
	fmt.Println("listening on port", os.Getenv("PORT"))
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func say(pattern string, answer func(*http.Request) (any, error)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if value, err := answer(r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			fmt.Fprint(w, value)
		}
	})
}

func exit(status string) {
	log.Println("exiting with status", status)
	code, _ := strconv.Atoi(status)
	os.Exit(code)
}

func capabilities(*http.Request) (any, error) {
	status, err := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "CapPrm:")
	mask, _, _ := strings.Cut(rest, "\n")
	if err != nil {
		return nil, err
	}
	return strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
}

func read(r *http.Request) (any, error) {
	content, err := os.ReadFile("/" + r.PathValue("path"))
	return string(content), err
}

func write(r *http.Request) (any, error) {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	return "", os.WriteFile("/"+r.PathValue("path"), content, 0o644)
}

func size(r *http.Request) (any, error) {
	var fs syscall.Statfs_t
	err := syscall.Statfs("/"+r.PathValue("path"), &fs)
	return fs.Blocks * uint64(fs.Bsize) >> 20, err
}

func fetch(r *http.Request) (any, error) {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(r.FormValue("url"))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
