module example.com/patches

go 1.26.0

// Run "go mod tidy" once, then "go test".
replace github.com/hotlit/hotlit => ../..
