package errata

var wmmaSpacing = Erratum{
	Name: "wmma-spacing",
	Why:  "A0 needs 9 v_nop after an integer WMMA, and 5 after an integer SWMMAC",
	Ops:  wmmaHazard.Ops,
}
