package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/quorate-go/quorate/coord"
)

// note writes a remark to standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "coordctl:", escapeText(fmt.Sprintf(format, args...)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// escape makes text safe as one field of a line. Text that is empty, starts
// with a quote or has anything unprintable becomes a Go string literal.
func escape(text string) string {
	unprintable := func(r rune) bool { return !strconv.IsPrint(r) }
	if text == "" || text[0] == '"' || !utf8.ValidString(text) || strings.ContainsFunc(text, unprintable) {
		return strconv.Quote(text)
	}
	return text
}

// escapeText makes text safe for a terminal, and keeps its lines and tabs.
func escapeText(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r != '\n' && r != '\t' && (r == utf8.RuneError || !strconv.IsPrint(r)) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		safe.WriteString(char)
		text = text[size:]
	}
	return safe.String()
}

// printJSON prints each value on a line. It also escapes the control characters
// that JSON allows but a terminal would obey.
func printJSON[T any](values ...T) error {
	out := bufio.NewWriter(os.Stdout)
	for _, value := range values {
		line, err := json.Marshal(value)
		if err != nil {
			return err
		}
		for _, r := range string(line) {
			if strconv.IsPrint(r) {
				_, _ = out.WriteRune(r) // Flush reports it
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(out, `\u%04x`, unit)
			}
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

// printLines prints items as JSON, or as the line that format gives for each.
func printLines[T any](a *app, items []T, format func(T) string) error {
	if a.json {
		return printJSON(items...)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, item := range items {
		fmt.Fprintln(out, format(item))
	}
	return out.Flush()
}

// printTable prints items as JSON, or in aligned columns under a heading.
func printTable[T any](a *app, items []T, heading []string, row func(T) []string) error {
	if a.json || len(items) == 0 {
		return printJSON(items...)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, strings.Join(heading, "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			if cells[i] = escape(cell); cell == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	return out.Flush()
}

// A record is a node as --json shows it. A JSON string cannot hold every value,
// so one that is not UTF-8 is in base64, under another name.
type record struct {
	Path      string        `json:"path"`
	Value     *string       `json:"value,omitempty"`
	Binary    []byte        `json:"value_base64,omitempty"`
	Version   coord.Version `json:"version,omitempty"`
	Ephemeral bool          `json:"ephemeral,omitempty"`
	Dir       bool          `json:"dir,omitempty"`
}

func newRecord(n coord.Node) record {
	r := record{Path: n.Path, Version: n.Version, Ephemeral: n.Ephemeral, Dir: n.Dir}
	if !utf8.Valid(n.Data) {
		r.Binary = n.Data
	} else if !n.Dir {
		r.Value = new(string(n.Data))
	}
	return r
}

func printRecords(nodes []coord.Node) error {
	records := make([]record, len(nodes))
	for i, n := range nodes {
		records[i] = newRecord(n)
	}
	return printJSON(records...)
}
