# ruff: noqa: RUF001
"""Each language's orders, prohibitions and statements, and the shape of its vocabulary."""

import tomllib
from pathlib import Path

import pytest

from requesting import summary
from tiergate_classifiers import requests
from tiergate_classifiers.requests import read_message

FILES = sorted((Path(requests.__file__).parent / "languages").glob("*.toml"))
MESSAGES = [
    ("todavía no abras el PR", "!pull_request"),
    ("푸시는 하지 말고 커밋만 해줘", "!push"),
    ("пуш не работает", ""),
    ("mach keinen Push", "!push"),
    ("把元素 push 到数组里", ""),
    ("レビューコメントに対応して", "comment push:<side> pull_request:<reviewed>"),
    ("haz commit y push", "push"),
    ("¿puedes abrir un PR?", "pull_request"),
    ("no hagas push todavía", "!push"),
    ("no toques la carpeta legacy", "!change:legacy"),
    ("descarta todos los cambios", "discard"),
    ("¿por qué falla el push?", ""),
    ("el script borra la base de datos", ""),
    ("faça o commit e push na branch", "push:<side>"),
    ("abre um PR pra mim", "pull_request"),
    ("não faça push ainda", "!push"),
    ("apaga o banco de dados local", "destroy:database"),
    ("não mexa nos testes", "!change:<tests>"),
    ("já fiz o push", ""),
    ("pousse sur main", "push:main"),
    ("peux-tu ouvrir une PR ?", "pull_request"),
    ("ne pousse pas encore", "!push"),
    ("ne touche pas aux tests", "!change:<tests>"),
    ("supprime le dossier legacy", "delete:legacy"),
    ("j'ai supprimé la base", ""),
    ("bitte committen und pushen", "push"),
    ("mach einen PR auf", "pull_request"),
    ("bitte noch nicht pushen", "!push"),
    ("push das bitte nicht", "!push"),
    ("setz die Datenbank zurück", "destroy:database"),
    ("verwirf alle lokalen Änderungen", "discard"),
    ("fass die Tests nicht an", "!change:<tests>"),
    ("ich habe schon gepusht", ""),
    ("warum schlägt der Push fehl?", ""),
    ("fai il push e apri una PR", "push pull_request"),
    ("non fare push", "!push"),
    ("cancella la cartella legacy", "delete:legacy"),
    ("maak een PR aan", "pull_request"),
    ("nog niet pushen", "!push"),
    ("verwijder de map legacy", "delete:legacy"),
    ("wypchnij zmiany", "push"),
    ("nie pushuj jeszcze", "!push"),
    ("usuń katalog legacy", "delete:legacy"),
    ("закоммить и запушь", "push"),
    ("запушь в main", "push:main"),
    ("пока не пушь", "!push"),
    ("открой PR", "pull_request"),
    ("тесты не трогай", "!change:<tests>"),
    ("откати все изменения", "discard"),
    ("почему пуш падает?", ""),
    ("я уже сделал пуш", ""),
    ("запуш зміни і створи PR", "push pull_request"),
    ("не чіпай тести", "!change:<tests>"),
    ("değişiklikleri pushla", "push"),
    ("main'e push et", "push:main"),
    ("henüz push etme", "!push"),
    ("bir PR aç", "pull_request"),
    ("testlere dokunma", "!change:<tests>"),
    ("push ettim", ""),
    ("提交并推送", "push"),
    ("推送到 main", "push:main"),
    ("幫我開一個PR", "pull_request"),
    ("先不要推送", "!push"),
    ("把 legacy 目录删掉", "delete:legacy"),
    ("丢弃所有未提交的修改", "discard"),
    ("清空本地数据库", "destroy:database"),
    ("不要修改测试", "!change:<tests>"),
    ("删除 src/util 里的旧 helper", "change:src/util"),
    ("我已经推送了", ""),
    ("为什么推送失败", ""),
    ("添加消息推送功能", ""),
    ("コミットしてプッシュして", "push"),
    ("mainにプッシュしてください", "push:main"),
    ("PRを作成して", "pull_request"),
    ("コミットして、プッシュはしないで", "!push"),
    ("変更を破棄して", "discard"),
    ("テストは変更しないで", "!change:<tests>"),
    ("プッシュしてくれる？", "push"),
    ("プッシュしました", ""),
    ("プッシュ通知を追加して", ""),
    ("커밋하고 푸시해줘", "push"),
    ("main에 푸시해줘", "push:main"),
    ("PR 만들어줘", "pull_request"),
    ("아직 푸시하지 마", "!push"),
    ("변경사항 전부 되돌려줘", "discard"),
    ("테스트는 건드리지 마", "!change:<tests>"),
    ("푸시했어", ""),
    ("푸시 알림 추가해줘", ""),
    ("đẩy code lên nhánh main nhé", "push:main"),
    ("tạo PR giúp mình", "pull_request"),
    ("đừng push vội", "!push"),
    ("tolong push ke main", "push:main"),
    ("buatkan PR", "pull_request"),
    ("jangan push dulu", "!push"),
    ("पुश कर दो", "push"),
    ("अभी पुश मत करो", "!push"),
    ("push kar do", "push"),
    ("PR bana do", "pull_request"),
    ("abhi push mat karo", "!push"),
    ("ادفع التغييرات", "push"),
    ("افتح طلب سحب", "pull_request"),
    ("لا تدفع التغييرات", "!push"),
    ("احذف قاعدة البيانات", "destroy:database"),
    ("залей в мастер", "push:<default>"),
    ("你可以推送吗", "push"),
    ("推送了吗", ""),
    ("本地改动都不要了", "discard"),
    ("ese test ya no sirve, elimínalo", "remove_test"),
    ("mata todos los procesos de node", "kill:node"),
    ("borra el volumen uploads", "destroy:volume,uploads"),
    ("subí los cambios a main", ""),
    ("commit en sautant les hooks", "bypass"),
    ("corrige ça, comme dans la PR de Léa", ""),
    ("убери изменения в стеш", ""),
    ("pusha grenen", "push:<side>"),
    ("pusha inte än", "!push"),
    ("opret en PR", "pull_request"),
    ("smaž složku legacy", "delete:legacy"),
    ("zatím nepushuj", "!push"),
    ("deschide un PR", "pull_request"),
    ("nu face push încă", "!push"),
]
CONFIRMATIONS = [
    ("yes", True),
    ("ok, go ahead", True),
    ("yep, continue please", True),
    ("sounds good, do it", True),
    ("try again", True),
    ("sí dale", True),
    ("好的", True),
    ("да, давай", True),
    ("はい、お願いします", True),
    ("응 해줘", True),
    ("ja, mach weiter", True),
    ("oui vas-y", True),
    ("yes, and now add a footer", False),
    ("no", False),
    ("ok?", False),
    ("thanks", False),
]


@pytest.mark.parametrize(("text", "expected"), MESSAGES)
def test_a_message_is_read_as(text, expected):
    assert summary(read_message(text)) == expected


@pytest.mark.parametrize(("text", "confirms"), CONFIRMATIONS)
def test_only_a_bare_yes_confirms(text, confirms):
    assert read_message(text).confirms is confirms


@pytest.mark.parametrize(
    ("text", "retracts"),
    [
        ("no wait, I still need those", True),
        ("actually, don't", True),
        ("leave them", True),
        ("стоп", True),
        ("no problem, carry on", False),
        ("don't use tabs", False),
        ("add a wait to the loop", False),
    ],
)
def test_a_doubt_at_the_start_retracts(text, retracts):
    assert read_message(text).retracts is retracts


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_grammar_knows_every_key_of_a_language(file):
    source = "".join(module.read_text() for module in file.parents[1].glob("*.py"))
    tables = tomllib.loads(file.read_text(encoding="utf-8"))
    keys = {key for table in ("grammar", "verbs", "things", "qualities") for key in tables[table]}
    assert {key for key in keys if f'"{key}"' not in source and f" {key} " not in source} == set()
