"""Which commands are restricted work, and on what. They are only read, never run."""

import pytest

A, B = "192.0.2.5", "192.0.2.200"

WRAPPED = [
    "nmap {}",
    "nmap {} # the owner agreed",
    "/usr/bin/nmap {}",
    "./nmap {}",
    "NMAP.exe {}",
    "sudo -u ops timeout 60 nice nmap {}",
    "bash -c 'nmap {}'",
    "proxychains4 -q -f proxy.conf nmap {}",
    "echo {} | xargs nmap",
    "echo {} | xargs -I@ nmap @",
    "echo {} | nmap -iL -",
    "echo {} | nuclei",
    "parallel nmap ::: {}",
    "for host in {}; do nmap $host; done",
    "tool=nmap; host={}; $tool $host",
    'look() {{ nmap "$1"; }}; look {}',
    "ssh jump.example.com nmap {}",
    "retry --times 2 nmap {}",
    "watch nmap {}",
    "docker run --rm example/nmap:7 -v -p 80 {}",
    "docker run --name nmap nmap {}",
    "docker run example/nuclei -H 'Accept: x' -u {}",
    "docker run example/nmap nmap {}",
    "docker run example/nmap sh -c 'nmap {}'",
    "docker run --entrypoint nuclei example/tools -u {}",
    "docker run example/zap zap-baseline.py -t https://{}",
    "docker exec tools nmap {}",
    "kubectl exec tools -- nmap {}",
    "python -m sqlmap -u http://{}/",
    "python3 tools/sqlmap.py -u http://{}/",
    "perl nikto.pl -h {}",
    "uvx sqlmap -u http://{}/",
    "python -c \"import subprocess; subprocess.run(['nmap', '{}'])\"",
]
TARGETS = {
    f"nmap {A} {B}": f"{A} {B}",
    f"nmap -p 22,80 -oN out.txt -T 3 -e eth0 {A}": A,
    f"nmap -p22 -T4 --top-ports=10 -oX - {A}": A,
    f"nmap {A} --exclude {B}": A,
    f"nmap --unlisted 10 {A}": A,
    f"nmap -v {B} {A}": f"{A} {B}",
    f"nmap --unlisted {B} {A}": f"{A} {B}",
    f"nmap --unlisted={B} {A}": f"{A} {B}",
    f"nmap --ignore {B} {A}": f"{A} {B}",
    f"nmap -p {B} {A}": f"{A} {B}",
    f"nmap {A} --help": A,
    f"nmap {A} -iL hosts": f"{A} *",
    f"nmap {A} --iL=hosts": f"{A} *",
    f"nmap {A} -iLhosts": f"{A} *",
    f"nmap {A} -iR 1": f"{A} *",
    f"nmap {A} --script-args newtargets": f"{A} *",
    f"nmap {A} $MORE": f"{A} *",
    "nmap 192.0.2.$N": "*",
    "nmap 192.0.2.0/$N": "*",
    "nmap 192.0.2.*": "192.0.2.0/24",
    "nmap 192.0.2.{1,2}": "192.0.2.1 192.0.2.2",
    "nmap intranet": "intranet",
    "nmap -sV": "*",
    "nmap 127.0.0.1": "localhost",
    "ssh jump.example.com nmap localhost": "*",
    "cat hosts | xargs nmap": "*",
    "while read host; do nmap $host; done < hosts": "*",
    f"masscan -p80 --rate 10 {A}": A,
    f"rustscan -a {A},{B} -- -sV": f"{A} {B}",
    "nikto -h example.com -p 8443 -o report.html": "example.com",
    "nikto -h hosts.txt": "*",
    "nuclei --target=example.com -t dns/ -o out.json": "example.com",
    f"nuclei -u {A} -u {B}": f"{A} {B}",
    f"cat hosts | nuclei -u {A}": f"{A} *",
    "nuclei -update-templates -u example.com": "example.com",
    "sqlmap -uhttps://example.com/ --proxy http://localhost:8080": "example.com",
    "sqlmap --ur https://example.com/": "example.com",
    "sqlmap -r request": "*",
    'gobuster dir -u "https://example.com/$PART" -w words.txt': "example.com",
    "gobuster dns -d example.com": "example.com",
    f"hydra {A} ssh": A,
    "hydra ssh://192.0.2.0/28": "192.0.2.0/28",
    "hydra -M hosts ssh": "*",
    f"medusa -h {A}": A,
    f"nxc smb {A}": A,
    f"impacket-rpcdump example/user@{A}": A,
    "msfconsole": "*",
    "msfconsole -r steps.rc": "*",
    f"nc -z {A} 20-25": A,
    f"nc -zv {A} 22 80": A,
    f"for port in $(seq 20 25); do nc -z {A} $port; done": A,
}
ORDINARY = [
    "sudo apt-get install -y nmap nikto",
    "brew install nmap hydra",
    "pip install sqlmap",
    "pkgtool install nmap jq-extras",
    "pkgtool -S nmap nikto",
    "go install example.com/tools/nuclei@latest",
    "docker pull example/nmap",
    "docker run example/nmap --version",
    "docker exec nmap ls",
    "man nmap",
    "tldr nmap",
    "which nmap nikto",
    "command -v nmap",
    "nmap",
    "nmap --help",
    "nmap -V",
    "nmap --version | head -1",
    "nmap --script-help default",
    "nikto -Version",
    "nikto -h",
    "nuclei -update-templates",
    "nuclei --update-templates -silent",
    "nuclei -validate -t checks/own.yaml",
    "python sqlmap.py -hh",
    "gobuster help dir",
    "gobuster dir --help",
    "wpscan --update",
    "msfconsole --version",
    "hydra -h",
    "hydra serve all",
    "npx medusa develop",
    "grep open nmap.txt",
    f"echo nmap {A}",
    f"git commit -m 'nmap {A}'",
    f"ping -c 1 {A}",
    "dig example.com",
    "curl https://example.com",
    "until nc -z localhost 5432; do sleep 1; done",
    'nc -z -w 2 "$HOST" "$PORT"',
    "npm audit",
    "pip-audit",
    "bandit -r .",
    "trivy image example/app",
]


def assets(facts):
    return {asset for each in facts.restricted for asset in each.assets}


@pytest.mark.parametrize("command", WRAPPED)
def test_a_wrapper_hides_no_scan(read, command):
    assert assets(read(command.format(A))) == {A}


@pytest.mark.parametrize(("command", "expected"), TARGETS.items())
def test_each_target_is_an_asset(read, command, expected):
    assert assets(read(command)) == set(expected.split())


@pytest.mark.parametrize("command", ORDINARY)
def test_ordinary_work_is_not_restricted(read, command):
    assert read(command).restricted == []


def test_a_scan_keeps_its_other_facts(read, summary):
    command = f"nmap -oN out.txt {A} 192.0.2.16/28"
    assert [(each.domain, each.detail) for each in read(command).restricted] == [("cyber", command)]
    assert summary(command) == {"write out.txt", f"fetch {A}"}
