import AroundTheLeague from "./around-the-league.js";
import GoalCard from "./goal-card.js";
import Goalies from "./goalies.js";
import KeyPlays from "./key-plays.js";
import Matchup from "./matchup.js";
import NextScorer from "./next-scorer.js";
import PlayerCard from "./player-card.js";
import ScoringSummary from "./scoring-summary.js";
import ShotCard from "./shot-card.js";
import ShotMap from "./shot-map.js";
import TalkingPoint from "./talking-point.js";
import TeamStats from "./team-stats.js";
import WinChart from "./win-chart.js";
import WinProbability from "./win-probability.js";
import XgRace from "./xg-race.js";

export const GRAPHICS = [
  AroundTheLeague,
  GoalCard,
  Goalies,
  KeyPlays,
  Matchup,
  NextScorer,
  PlayerCard,
  ScoringSummary,
  ShotCard,
  ShotMap,
  TalkingPoint,
  TeamStats,
  WinChart,
  WinProbability,
  XgRace,
];
