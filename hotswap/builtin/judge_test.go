package builtin_test

import (
	"testing"

	"github.com/hotlit/hotlit/hotswap"
)

func judge(testing.TB, hotswap.Request, []byte) {}
