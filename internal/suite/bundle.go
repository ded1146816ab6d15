package suite

import "github.com/hotlit/hotlit/internal/report"

func (o *Options) bundle(Attempt, *report.Entry) {}
