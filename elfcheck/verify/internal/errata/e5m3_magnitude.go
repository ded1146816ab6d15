package errata

var e5m3Magnitude = Erratum{
	Name:  e5m3.Name,
	Why:   e5m3.Why,
	Ops:   e5m3.Ops,
	Where: e5m3.Where,
}
