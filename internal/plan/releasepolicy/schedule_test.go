package releasepolicy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

func named(name string, spec v1alpha1.ReleasePolicySpec) *v1alpha1.ReleasePolicy {
	return &v1alpha1.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}

func window(from, to v1alpha1.TimeOfDay, zone string, days ...v1alpha1.Weekday) []v1alpha1.Window {
	return []v1alpha1.Window{{Days: days, From: from, To: to, Zone: zone}}
}

func moment(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04Z07", text)
	require.NoError(t, err)
	return at
}

func TestAWindowFollowsItsZonesClock(t *testing.T) {
	office := window("09:00", "16:00", "Europe/Berlin", "Mon", "Tue", "Wed", "Thu")
	night := window("22:00", "02:00", "", "Fri")
	// In Berlin, 02:00 becomes 03:00 on 2027-03-28, and 03:00 becomes 02:00 on 2027-10-31.
	for name, c := range map[string]struct {
		windows    []v1alpha1.Window
		now, opens string
	}{
		"no window":                       {nil, "2027-01-03 03:00Z", ""},
		"its first minute":                {office, "2027-01-04 09:00+01", ""},
		"its last minute":                 {office, "2027-01-04 15:59+01", ""},
		"its end":                         {office, "2027-01-04 16:00+01", "2027-01-05 09:00+01"},
		"the weekend":                     {office, "2027-01-07 16:00+01", "2027-01-11 09:00+01"},
		"a weekend that starts summer":    {office, "2027-03-26 12:00+01", "2027-03-29 09:00+02"},
		"a weekend that ends summer":      {office, "2027-10-29 12:00+02", "2027-11-01 09:00+01"},
		"past midnight":                   {night, "2027-01-02 01:59Z", ""},
		"the night before its day":        {night, "2027-01-01 01:00Z", "2027-01-01 22:00Z"},
		"a whole day":                     {window("00:00", "24:00", "", "Sat"), "2027-01-02 23:59Z", ""},
		"the day is the zone's own":       {window("08:00", "10:00", "Pacific/Auckland", "Mon"), "2027-01-03 19:30Z", ""},
		"a start that the clock skips":    {window("02:30", "04:00", "Europe/Berlin"), "2027-03-28 01:00+01", "2027-03-28 03:00+02"},
		"a window that the clock skips":   {window("02:10", "02:50", "Europe/Berlin"), "2027-03-28 01:00+01", "2027-03-29 02:10+02"},
		"a window that the clock repeats": {window("02:10", "02:50", "Europe/Berlin"), "2027-10-31 02:55+02", "2027-10-31 02:10+01"},
		"the earlier of two":              {slices.Concat(office, night), "2027-01-01 12:00Z", "2027-01-01 22:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			delay := Delayed([]*v1alpha1.ReleasePolicy{named("p", v1alpha1.ReleasePolicySpec{Windows: c.windows})}, moment(t, c.now))
			if c.opens == "" {
				assert.Nil(t, delay)
				return
			}
			require.NotNil(t, delay)
			assert.Equal(t, moment(t, c.opens).UTC(), delay.Until.UTC())
		})
	}
}

func TestEveryPolicyMustAllowTheStart(t *testing.T) {
	holidays := v1alpha1.Freeze{From: metav1.NewTime(moment(t, "2027-12-20 00:00Z")), To: metav1.NewTime(moment(t, "2028-01-03 00:00Z")), Reason: "holidays"}
	frozen := named("frozen", v1alpha1.ReleasePolicySpec{Freezes: []v1alpha1.Freeze{holidays}})
	mornings := named("mornings", v1alpha1.ReleasePolicySpec{Windows: window("08:00", "12:00", "")})
	evenings := named("evenings", v1alpha1.ReleasePolicySpec{Windows: window("18:00", "20:00", "")})

	delay := Delayed([]*v1alpha1.ReleasePolicy{mornings, frozen}, moment(t, "2027-12-20 09:00Z"))
	assert.Equal(t, &Delay{Policy: "frozen", Freeze: &holidays, Until: moment(t, "2028-01-03 08:00Z")}, delay)
	assert.Nil(t, Delayed([]*v1alpha1.ReleasePolicy{frozen}, holidays.To.Time))
	assert.Equal(t, &Delay{Policy: "mornings", Until: delay.Until}, Delayed([]*v1alpha1.ReleasePolicy{frozen, mornings}, holidays.To.Time))
	assert.Equal(t, &Delay{Policy: "mornings"}, Delayed([]*v1alpha1.ReleasePolicy{mornings, evenings}, moment(t, "2027-01-01 09:00Z")), "they are never open together")
}

// The zones change their clocks by an hour, by half an hour, at midnight, and not at all.
func TestTheNextOpeningIsTheFirstThatAWatcherOfTheClockWouldSee(t *testing.T) {
	const step = 15 * time.Minute
	random := rand.New(rand.NewPCG(20, 1))
	zones := []string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"}
	for range 2000 {
		zone := zones[random.IntN(len(zones))]
		from := random.IntN(96)
		to := (from + 1 + random.IntN(95)) % 96
		day := time.Weekday(random.IntN(7))
		clock := func(quarter int) v1alpha1.TimeOfDay {
			return v1alpha1.TimeOfDay(fmt.Sprintf("%02d:%02d", quarter/4, quarter%4*15))
		}
		windows := window(clock(from), clock(to), zone, v1alpha1.Weekday(day.String()[:3]))

		now := time.Date(2027, time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, time.UTC).In(loadZone(zone))
		if _, change := now.ZoneBounds(); change.Year() == 2027 {
			now = change
		}
		now = now.Add(time.Duration(random.IntN(400)-300) * step)

		opens := now
		for ; ; opens = opens.Add(step) {
			quarterOfWeek := int(opens.Weekday())*96 + opens.Hour()*4 + opens.Minute()/15
			if (quarterOfWeek-int(day)*96-from+7*96)%(7*96) < (to-from+96)%96 {
				break
			}
		}
		got := now
		if delay := Delayed([]*v1alpha1.ReleasePolicy{named("p", v1alpha1.ReleasePolicySpec{Windows: windows})}, now); delay != nil {
			got = delay.Until
		}
		require.Equal(t, opens.UTC(), got.UTC(), "%v at %v", windows, now)
	}
}
