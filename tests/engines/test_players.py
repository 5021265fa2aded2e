from msgspec.structs import replace

from engines.players import known_players, regulars
from hockey.simulator.games import simulate


def test_regulars_are_those_who_play_now():
    whole = simulate(0)
    header, gone, new = whole.header, whole.header.roster[0], whole.header.roster[1]

    def game(day):
        roster = [p for p in header.roster if p != (new if day <= 25 else gone)]
        date = f"2024-{1 + day // 28:02}-{1 + day % 28:02}"
        return "nhl", replace(whole, header=replace(header, roster=tuple(roster), date=date))

    games = [*map(game, range(1, 37))]
    players = known_players(games)
    resumed = known_players(games[30:], known_players(games[:30]))
    assert [(p.id, p.games) for p in resumed] == [(p.id, p.games) for p in players]
    benched = {p.id for p in players if p.position == "G" and not p.games}
    assert len(benched) == 2
    for each in players, resumed:
        left_out = {p.id for p in each} - {p.id for p in regulars(each, "nhl")}
        assert left_out == {gone.id, new.id} | benched
    assert not regulars(players, "pwhl")
