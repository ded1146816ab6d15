package filecheck

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// A format says how a number is written. The zero value is no format.
type format struct {
	verb      byte // u, d, x or X
	precision int  // the least number of digits
	prefixed  bool // with 0x
}

var unsigned = format{verb: 'u'}

func parseFormat(text string) (format, error) {
	var f format
	c := cursor{strings.Trim(text, blanks)}
	if !c.eat("%") {
		return f, errors.New("a format starts with '%'")
	}
	f.prefixed = c.eat("#")
	if c.eat(".") {
		n, err := strconv.ParseUint(c.take(isDigit), 10, 16)
		if err != nil {
			return f, errors.New("invalid precision in the format")
		}
		f.precision = int(n)
	}
	switch c.rest {
	case "":
	case "u", "d", "x", "X":
		f.verb = c.rest[0]
	default:
		return f, fmt.Errorf("the format %q is not one of u, d, x and X", c.rest)
	}
	if f.prefixed && f.base() != 16 {
		return f, errors.New("'#' in a format goes only with x and X")
	}
	return f, nil
}

func (f format) String() string {
	s := "%"
	if f.prefixed {
		s += "#"
	}
	if f.precision > 0 {
		s += "." + strconv.Itoa(f.precision)
	}
	return s + string(f.verb)
}

func (f format) base() int {
	if f.verb == 'x' || f.verb == 'X' {
		return 16
	}
	return 10
}

// wildcard returns an expression for any number in this format.
func (f format) wildcard() string {
	lead, letters := "", map[byte]string{'x': "a-f", 'X': "A-F"}[f.verb]
	if f.verb == 'd' {
		lead = "-?"
	} else if f.prefixed {
		lead = "0x"
	}
	if f.precision == 0 {
		return fmt.Sprintf("%s[0-9%s]+", lead, letters)
	}
	return fmt.Sprintf("%s([1-9%[2]s][0-9%[2]s]*)?[0-9%[2]s]{%d}", lead, letters, f.precision)
}

func (f format) print(n *big.Int) (string, error) {
	lead := ""
	if n.Sign() < 0 {
		if f.verb != 'd' {
			return "", fmt.Errorf("the format %v cannot show %v", f, n)
		}
		lead = "-"
	} else if f.prefixed {
		lead = "0x"
	}
	digits := new(big.Int).Abs(n).Text(f.base())
	if f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return lead + strings.Repeat("0", max(f.precision-len(digits), 0)) + digits, nil
}

// read returns the value of text, which wildcard or print has matched.
func (f format) read(text string) (*big.Int, error) {
	if f.prefixed {
		text = text[len("0x"):]
	}
	if len(text) > maxNumberBits {
		return nil, errNumberTooLarge
	}
	n, _ := new(big.Int).SetString(text, f.base())
	return n, nil
}
