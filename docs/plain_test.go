package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"
)

// TestStatementsArePlain holds the code to the rules in CONTRIBUTING.md that no linter checks.
func TestStatementsArePlain(t *testing.T) {
	positions := token.NewFileSet()
	for _, name := range files(t, ".go") {
		file, err := parser.ParseFile(positions, name, read(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if fault := faultOf(node); fault != "" {
				t.Errorf("%s: %s", positions.Position(node.Pos()), fault)
			}
		}
	}
}

func TestDenseStatementsAreFound(t *testing.T) {
	for statement, isDense := range map[string]bool{
		"if err := f(); err != nil {}":        false,
		"if v, ok := m[k]; ok {}":             false,
		"if err = f(); err != nil {}":         false,
		"if v, err = f(); err != nil {}":      true,
		"if v := f(); other {}":               true,
		"if count++; count > 1 {}":            true,
		"if f(); done {}":                     true,
		"switch v := f(); v {}":               false,
		"switch v := f(); {}":                 true,
		"switch { case done: ; default: f()}": true,
		"a, b = b, a":                         false,
		"a, b := f()":                         false,
		"a, b := f(), g()":                    true,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() { "+statement+" }", 0)
		if err != nil {
			t.Fatal(err)
		}
		isFound := slices.ContainsFunc(slices.Collect(ast.Preorder(file)), func(node ast.Node) bool { return faultOf(node) != "" })
		if isFound != isDense {
			t.Errorf("%s: found dense = %t", statement, isFound)
		}
	}
}

func faultOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		if node.Init != nil && !onlyFeeds(node.Init, node.Cond) {
			return "the header of this if hides a statement; give it a line of its own"
		}
	case *ast.SwitchStmt:
		if node.Init != nil && !onlyFeeds(node.Init, node.Tag) {
			return "the header of this switch hides a statement; give it a line of its own"
		}
		if node.Tag == nil && slices.ContainsFunc(node.Body.List, isEmptyCase) {
			return "a case of this switch is empty; name its condition, and return early"
		}
	case *ast.AssignStmt:
		if len(node.Rhs) > 1 && !isSwap(node) {
			return "this assigns several values; give each a line of its own"
		}
	}
	return ""
}

// onlyFeeds reports whether a header's statement does nothing but declare what its condition reads, or set err for it.
func onlyFeeds(header ast.Stmt, condition ast.Expr) bool {
	assignment, isAssignment := header.(*ast.AssignStmt)
	if !isAssignment || condition == nil {
		return false
	}
	targets := slices.DeleteFunc(textsOf(assignment.Lhs), func(target string) bool { return target == "_" })
	if assignment.Tok != token.DEFINE && !slices.Equal(targets, []string{"err"}) {
		return false
	}
	for node := range ast.Preorder(condition) {
		if name, isName := node.(*ast.Ident); isName && slices.Contains(targets, name.Name) {
			return true
		}
	}
	return false
}

func isEmptyCase(clause ast.Stmt) bool {
	return !slices.ContainsFunc(clause.(*ast.CaseClause).Body, func(statement ast.Stmt) bool {
		_, isEmpty := statement.(*ast.EmptyStmt)
		return !isEmpty
	})
}

func isSwap(assignment *ast.AssignStmt) bool {
	values := textsOf(assignment.Rhs)
	slices.Reverse(values)
	return slices.Equal(textsOf(assignment.Lhs), values)
}

func textsOf(expressions []ast.Expr) []string {
	var texts []string
	for _, expression := range expressions {
		texts = append(texts, types.ExprString(expression))
	}
	return texts
}
