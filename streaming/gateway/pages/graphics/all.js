import PlayerCard from "./player-card.js";
import ShotCard from "./shot-card.js";
import ShotMap from "./shot-map.js";
import WinChart from "./win-chart.js";
import WinProbability from "./win-probability.js";
import XgRace from "./xg-race.js";

export const GRAPHICS = [PlayerCard, ShotCard, ShotMap, WinChart, WinProbability, XgRace];
