// Command guestbook is a small web app to try hangar on.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
)

const address = "127.0.0.1:8000"

// book is a text file with one entry on each line.
type book string

func (b book) read(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	http.ServeFile(w, r, string(b))
}

func (b book) sign(w http.ResponseWriter, r *http.Request) {
	entry := strings.Join(strings.Fields(r.FormValue("entry")), " ")
	if entry == "" {
		http.Error(w, "send a form with an entry", http.StatusBadRequest)
		return
	}
	file, err := os.OpenFile(string(b), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer file.Close()
	fmt.Fprintln(file, entry)
	w.WriteHeader(http.StatusCreated)
}

func main() {
	guests := book(os.Getenv("BOOK"))
	http.HandleFunc("GET /{$}", guests.read)
	http.HandleFunc("POST /{$}", guests.sign)
	log.Printf("serving %s at http://%s", guests, address)
	log.Fatal(http.ListenAndServe(address, nil))
}
