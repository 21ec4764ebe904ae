package finding

import (
	"strings"
	"testing"
)

func TestOnlyCaseAndSeparatorsAreCertain(t *testing.T) {
	for _, test := range []struct {
		written, candidates string
		want                Suggestion
	}{
		{"readFile", "read_file write_file", Suggestion{Name: "read_file", Certain: true}},
		{"Get-User", "get_users get_user", Suggestion{Name: "get_user", Certain: true}},
		{"getuser", "get_user get-user", Suggestion{Name: "get-user"}},
		{"lock_user", "unlock_user", Suggestion{Name: "unlock_user"}},
		{"delete_user", "delete_users", Suggestion{Name: "delete_users"}},
		{"min_count", "max_count", Suggestion{Name: "max_count"}},
		{"raed_file", "read_file", Suggestion{Name: "read_file", swapped: true}},
		{"raed_file", "read_file raid_file", Suggestion{Name: "raid_file"}},
		{"shard_12", "shard_21", Suggestion{Name: "shard_21"}},
		{"list", "remove", Suggestion{}},
	} {
		if got := new(Report).Suggest(test.written, strings.FieldsSeq(test.candidates)); got != test.want {
			t.Errorf("%s among %s: got %+v, want %+v", test.written, test.candidates, got, test.want)
		}
	}
}
