// Linearizable asks Porcupine about histories of one register. It reads a JSON array of operations
// for each history, and prints a line for each: Ok, Illegal, or Unknown if the search took too long.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

const patience = 10 * time.Second

// An operation is a compare-and-set, or else a read. The value 0 stands for an absent row.
type operation struct {
	Sent, Answered int64
	// Both are nil for a read.
	Expected, New *int64
	// What the register held just before. It is nil if no answer came.
	Found *int64
}

var register = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, _ any) (bool, any) {
		held, op := state.(int64), input.(operation)
		if op.Found != nil && *op.Found != held {
			return false, held
		}
		if op.Expected != nil && *op.Expected == held {
			return true, *op.New
		}
		return true, held
	},
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var operations []operation
		if err := input.Decode(&operations); err != nil {
			log.Fatal(err)
		}
		var history []porcupine.Operation
		for _, op := range operations {
			history = append(history, porcupine.Operation{Input: op, Call: op.Sent, Return: op.Answered})
		}
		fmt.Println(porcupine.CheckOperationsTimeout(register, history, patience))
	}
}
