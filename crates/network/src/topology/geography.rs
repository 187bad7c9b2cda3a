//! Where generated nodes are, and how long a signal takes between them.

use chainsim_engine::{Rng, Span};
use chainsim_model::Name;
use libm::{asin, atan2, sincos};

use super::Site;

const EARTH_RADIUS_KM: f64 = 6_371.0;
/// Two thirds of the speed of light in a vacuum.
const FIBRE_KM_A_SECOND: f64 = 200_000.0;
/// How much longer a route is than the great circle.
const DETOUR: f64 = 1.5;
/// Switching and the last mile, which even neighbours pay.
const BASE_LATENCY: Span = Span::from_millis(1);

pub(crate) struct Region {
    pub(crate) name: &'static str,
    /// Its share of the nodes.
    pub(crate) percent: u64,
    /// Longitude and latitude, in degrees.
    centre: [f64; 2],
    /// The deviation of a node from the centre, along each axis.
    spread_km: f64,
}

/// Round figures for a network that lives mostly in data centres; they are not a census.
pub(crate) const REGIONS: [Region; 8] = [
    Region { name: "europe", percent: 42, centre: [9.0, 50.0], spread_km: 500.0 },
    Region { name: "north-america-east", percent: 22, centre: [-82.0, 39.0], spread_km: 500.0 },
    Region { name: "north-america-west", percent: 10, centre: [-117.0, 40.0], spread_km: 450.0 },
    Region { name: "east-asia", percent: 12, centre: [132.0, 35.0], spread_km: 600.0 },
    Region { name: "south-east-asia", percent: 6, centre: [103.0, 5.0], spread_km: 600.0 },
    Region { name: "oceania", percent: 3, centre: [148.0, -34.0], spread_km: 400.0 },
    Region { name: "south-america", percent: 3, centre: [-50.0, -24.0], spread_km: 600.0 },
    Region { name: "africa", percent: 2, centre: [26.0, -27.0], spread_km: 500.0 },
];

impl Region {
    /// About the mean latency between its nodes and another region's.
    pub(crate) fn latency(&self, other: &Region) -> Span {
        // The mean distance between two nodes that are scattered about the same centre.
        let scatter_km =
            libm::hypot(self.spread_km, other.spread_km) * std::f64::consts::FRAC_PI_2.sqrt();
        latency_over(libm::hypot(
            distance_km(direction(self.centre), direction(other.centre)),
            scatter_km,
        ))
    }
}

/// A place on the globe.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    /// An index into [`REGIONS`].
    pub(super) region: usize,
    /// A unit vector from the centre of the Earth.
    direction: [f64; 3],
}

impl Spot {
    /// A random place, in a region drawn by its share.
    pub(super) fn anywhere(rng: &mut Rng) -> Self {
        let (draw, mut total) = (rng.below(100), 0);
        let region = REGIONS.iter().position(|region| {
            total += region.percent;
            draw < total
        });
        Self::within(region.expect("the shares add up to 100"), rng)
    }

    /// A random place in one region.
    pub(super) fn within(region: usize, rng: &mut Rng) -> Self {
        let Region { centre, spread_km, .. } = REGIONS[region];
        // Scattering in space and projecting back needs no care at poles or the date line.
        let scattered = direction(centre).map(|x| x + scatter(rng) * spread_km / EARTH_RADIUS_KM);
        Self { region, direction: scattered.map(|x| x / length(scattered)) }
    }

    /// One way, and the same in both directions.
    pub(super) fn latency(self, other: Self) -> Span {
        latency_over(distance_km(self.direction, other.direction))
    }

    /// A node here, with nothing else set.
    pub(super) fn site(self) -> Site {
        let [x, y, z] = self.direction;
        let location = [atan2(y, x), asin(z.clamp(-1.0, 1.0))].map(f64::to_degrees);
        let region = Name::from(REGIONS[self.region].name);
        Site { location: Some(location), region: Some(region), ..Site::default() }
    }
}

/// A normal draw by Marsaglia's polar method. Stored scenarios name the regions that their nodes fell
/// in, so a world must take the same draws in every release, whatever [`Rng::normal`] does.
fn scatter(rng: &mut Rng) -> f64 {
    loop {
        let (x, y) = (2.0 * rng.unit() - 1.0, 2.0 * rng.unit() - 1.0);
        let radius = x * x + y * y;
        if radius > 0.0 && radius < 1.0 {
            return x * (-2.0 * libm::log(radius) / radius).sqrt();
        }
    }
}

fn distance_km(one: [f64; 3], other: [f64; 3]) -> f64 {
    let chord = length([0, 1, 2].map(|axis| one[axis] - other[axis]));
    2.0 * asin((chord / 2.0).min(1.0)) * EARTH_RADIUS_KM
}

fn latency_over(distance_km: f64) -> Span {
    BASE_LATENCY + Span::from_secs_f64(distance_km * DETOUR / FIBRE_KM_A_SECOND)
}

fn direction(degrees: [f64; 2]) -> [f64; 3] {
    let [(sin_lon, cos_lon), (sin_lat, cos_lat)] = degrees.map(|angle| sincos(angle.to_radians()));
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shares_add_up() {
        assert_eq!(REGIONS.iter().map(|region| region.percent).sum::<u64>(), 100);
    }

    #[test]
    fn latency_follows_the_great_circle() {
        let at = |degrees| Spot { region: 0, direction: direction(degrees) };
        let millis = |from, to| at(from).latency(at(to)).secs() * 1e3;
        // London to New York is 5,570 km, and half the equator 20,015 km.
        assert!((millis([-0.13, 51.51], [-74.01, 40.71]) - 42.8).abs() < 0.1);
        assert!((millis([0.0, 0.0], [180.0, 0.0]) - 151.1).abs() < 0.1);
        assert_eq!(millis([180.0, 10.0], [-180.0, 10.0]), 1.0);
    }
}
