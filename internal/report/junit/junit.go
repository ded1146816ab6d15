// Package junit writes a report as JUnit XML, for CI systems.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
)

// Start is how every such file begins.
const Start = xml.Header + "<testsuites "

type testSuites struct {
	XMLName  xml.Name  `xml:"testsuites"`
	Tests    int       `xml:"tests,attr"`
	Failures int       `xml:"failures,attr"`
	Errors   int       `xml:"errors,attr"`
	Time     string    `xml:"time,attr"`
	Suite    testSuite `xml:"testsuite"`
}

type testSuite struct {
	Name       string     `xml:"name,attr"`
	Tests      int        `xml:"tests,attr"`
	Failures   int        `xml:"failures,attr"`
	Errors     int        `xml:"errors,attr"`
	Skipped    int        `xml:"skipped,attr"`
	Time       string     `xml:"time,attr"`
	Timestamp  string     `xml:"timestamp,attr"`
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Name      string       `xml:"name,attr"`
	ClassName string       `xml:"classname,attr"`
	Time      string       `xml:"time,attr"`
	Skipped   *explanation `xml:"skipped"`
	Error     *explanation `xml:"error"`
	Failure   *explanation `xml:"failure"`
	Output    string       `xml:"system-out"`
}

// Text is chardata, not cdata, so that the encoder replaces what XML cannot hold.
type explanation struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }

// Write gives one suite, with a case for each entry.
func Write(w io.Writer, r *result.Report) error {
	suite := testSuite{
		Name: "hotlit", Tests: len(r.Entries()), Time: seconds(r.Duration),
		Timestamp: time.Unix(0, r.Start).UTC().Format("2006-01-02T15:04:05"),
		Properties: []property{
			{"hotlit.version", r.Hotlit}, {"commit", r.Commit},
			{"rewriter", r.Rewriter.Description}, {"rewriter.identity", r.Rewriter.Identity},
			{"llvm", r.LLVM.Version}, {"llvm.identity", r.LLVM.Identity},
			{"shard", fmt.Sprintf("%d/%d", r.Shard.Index, r.Shard.Count)}, {"interrupted", strconv.FormatBool(r.Interrupted)},
		},
	}
	colour := regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	for _, e := range r.Entries() {
		// The schema has no place for a test's own properties.
		output := append([]string{fmt.Sprintf("result=%s rewrite_ns=%d", e.Result, e.Rewrite)}, append(e.Warnings, e.Notes...)...)
		for _, u := range e.Unproven {
			output = append(output, fmt.Sprintf("line %d: %s", u.Line, result.Headline(u.Causes)))
		}
		output = append(output, e.Log)
		c := testCase{
			Name:      e.Name,
			ClassName: className(e.Name),
			Time:      seconds(e.Duration),
			Output:    colour.ReplaceAllString(strings.Join(output, "\n"), ""),
		}
		text := colour.ReplaceAllString(e.Message, "")
		headline, _, _ := strings.Cut(text, "\n")
		message := &explanation{string(e.Result), headline, text + "\nrerun: " + e.Rerun}
		switch {
		case e.Result == result.Unsupported:
			c.Skipped = &explanation{Text: text}
			suite.Skipped++
		case e.Result == result.Unresolved:
			c.Error = message
			suite.Errors++
		case e.Result.Failed():
			c.Failure = message
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
	}
	io.WriteString(w, xml.Header)
	enc := xml.NewEncoder(w)
	enc.Indent("", "  ")
	err := enc.Encode(testSuites{Tests: suite.Tests, Failures: suite.Failures, Errors: suite.Errors, Time: suite.Time, Suite: suite})
	io.WriteString(w, "\n")
	return err
}

// className writes a test's directory with dots between its parts, as a Java package is written.
func className(test string) string {
	dir := strings.TrimLeft(path.Dir(test), "/")
	return "hotlit." + strings.NewReplacer(".", "_", "/", ".").Replace(dir)
}
