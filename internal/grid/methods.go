package grid

import "slices"

// The calibration methods, by the names that sweep files use.
const (
	Base                = "base"
	MCD                 = "mcd"
	TS                  = "ts"
	ETS                 = "ets"
	TransferEntropy     = "transfer-entropy"
	TransferMMD         = "transfer-mmd"
	TransferEntropyRows = "transfer-entropy-rows"
	TransferAdaptive    = "transfer-adaptive"
	TransferPower       = "transfer-power"
	TransferSoft        = "transfer-soft"
	ATC                 = "atc"
	TSShifted           = "ts-shifted"
)

// method says what a method reads besides the logits of its set.
type method struct {
	name    string
	dropout bool // its logits come from passes with dropout
	fit     bool // the calibrators fitted on validation
	clean   bool // the test rows before noise
}

var methods = []method{
	{name: Base},
	{name: MCD, dropout: true},
	{name: TS, fit: true},
	{name: ETS, fit: true},
	{name: TransferEntropy, fit: true, clean: true},
	{name: TransferMMD, fit: true, clean: true},
	{name: TransferEntropyRows, fit: true, clean: true},
}

// Methods returns the name of every calibration method.
func Methods() []string {
	names := make([]string, len(methods))
	for i, m := range methods {
		names[i] = m.name
	}
	return names
}

func findMethod(name string) (method, bool) {
	i := slices.IndexFunc(methods, func(m method) bool { return m.name == name })
	if i < 0 {
		return method{}, false
	}
	return methods[i], true
}
