package result

import "slices"

// Coverage says, erratum by erratum, what the inputs of some rewrites held.
type Coverage []ErratumCoverage

// ErratumCoverage is that of one erratum or declared trigger.
type ErratumCoverage struct {
	Name string `json:"name"`
	// Sites counts the instructions that needed its patch.
	Sites        int     `json:"sites"`
	Forms        []Reach `json:"forms,omitempty"`
	Surroundings []Reach `json:"surroundings,omitempty"`
}

// A Reach is a form or a surrounding, and how many sites had it.
type Reach struct {
	Name  string `json:"name"`
	Sites int    `json:"sites"`
	// Refused counts those of the sites that the rewriter refused.
	Refused int `json:"refused,omitempty"`
	// Example says how to reach it, if no site has: an instruction for a form, a sentence for a surrounding.
	Example string `json:"example,omitempty"`
}

// Missed returns those that no site had.
func Missed(all []Reach) []Reach {
	return slices.DeleteFunc(slices.Clone(all), func(r Reach) bool { return r.Sites > 0 })
}

// OnlyRefused returns those of which the rewriter refused every site.
func OnlyRefused(all []Reach) []Reach {
	return slices.DeleteFunc(slices.Clone(all), func(r Reach) bool { return r.Sites == 0 || r.Refused < r.Sites })
}

// SumCoverage adds up the counts of equal names, and keeps the order in which the names first came.
func SumCoverage(parts ...Coverage) Coverage {
	var names []string
	byName := map[string][]ErratumCoverage{}
	for _, e := range slices.Concat(parts...) {
		if byName[e.Name] == nil {
			names = append(names, e.Name)
		}
		byName[e.Name] = append(byName[e.Name], e)
	}
	var sum Coverage
	for _, name := range names {
		total := ErratumCoverage{Name: name}
		for _, e := range byName[name] {
			total.Sites += e.Sites
			total.Forms = append(total.Forms, e.Forms...)
			total.Surroundings = append(total.Surroundings, e.Surroundings...)
		}
		total.Forms, total.Surroundings = sumReaches(total.Forms), sumReaches(total.Surroundings)
		sum = append(sum, total)
	}
	return sum
}

func sumReaches(all []Reach) (sum []Reach) {
	index := map[string]int{}
	for _, r := range all {
		i, seen := index[r.Name]
		if !seen {
			i, index[r.Name] = len(sum), len(sum)
			sum = append(sum, Reach{Name: r.Name, Example: r.Example})
		}
		sum[i].Sites += r.Sites
		sum[i].Refused += r.Refused
		if sum[i].Sites > 0 {
			sum[i].Example = ""
		}
	}
	return sum
}
