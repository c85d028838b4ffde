package discovery

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A uriSpec is a template as Curator stores it.
type uriSpec struct {
	Parts []uriPart `json:"parts"`
}

type uriPart struct {
	Value    string `json:"value"`
	Variable bool   `json:"variable"`
}

// uriToken matches a variable, a run of text or a brace that has no partner.
var uriToken = regexp.MustCompile(`\{[^{}]+\}|[^{}]+|[{}]`)

var escapeBraces = strings.NewReplacer("{", "{[}", "}", "{]}")

func parseURISpec(template string) (*uriSpec, error) {
	if template == "" {
		return nil, nil
	}
	spec := &uriSpec{}
	for _, token := range uriToken.FindAllString(template, -1) {
		if token == "{" || token == "}" {
			return nil, fmt.Errorf("%w: its URI spec has an unmatched or empty pair of braces", ErrInvalidInstance)
		}
		spec.Parts = append(spec.Parts, uriPart{Value: strings.Trim(token, "{}"), Variable: token[0] == '{'})
	}
	return spec, nil
}

func (s *uriSpec) template() string {
	if s == nil {
		return ""
	}
	var text strings.Builder
	for _, part := range s.Parts {
		if part.Variable {
			text.WriteString("{" + part.Value + "}")
		} else {
			text.WriteString(escapeBraces.Replace(part.Value))
		}
	}
	return text.String()
}

// URI fills in the instance's URISpec. Its variables are {scheme}, {name}, {id},
// {address}, {port}, {ssl-port}, {registration-time-utc} and {service-type}, and
// {[} and {]} stand for braces. The scheme is https if there is a TLS port.
// Other variables are left as they are.
func (i Instance[P]) URI() string {
	scheme := "http"
	if i.TLSPort != 0 {
		scheme = "https"
	}
	return strings.NewReplacer(
		"{scheme}", scheme, "{name}", i.Name, "{id}", i.ID, "{address}", i.Address,
		"{port}", strconv.Itoa(i.Port), "{ssl-port}", strconv.Itoa(i.TLSPort),
		"{registration-time-utc}", strconv.FormatInt(epochMillis(i.Registered), 10),
		"{service-type}", i.Kind.String(), "{[}", "{", "{]}", "}",
	).Replace(i.URISpec)
}
