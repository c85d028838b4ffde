module github.com/quorate-go/quorate

go 1.26
