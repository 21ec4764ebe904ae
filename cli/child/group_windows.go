package child

import (
	"os"
	"os/exec"
	"strconv"
)

func isolate(*exec.Cmd) {}

// terminate ends the process with its children. Windows has no gentler signal for a console program.
func terminate(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}

func kill(p *os.Process) { _ = p.Kill() }
