# Scenes whose true stacks are known. usage: scenes.pl MILLISECONDS SCENE...
# It needs only the modules of perl-base, but for the scene with threads.
use v5.36;
use utf8;
use feature 'try';
no warnings;
use List::Util qw(first sum);

sub spin {
    my ($turns, $total) = (shift, 0);
    $total = ($total * 31 + $turns) % 1000003 while $turns--;    # the hot line
    return $total;
}

sub Cart::total {
    my $turns = 3 * $_[1];    # total begins
    return spin($turns);    # total calls
}

sub Cart::tax { spin($_[1]) }

sub split {
    my $cart = bless {}, 'Cart';    # split begins
    my $turns = 1500 + int rand 3000;    # so that no rhythm of the sampler's fits
    $cart->total($turns);    # split calls total
    $cart->tax($turns);
}

sub rank { spin(300); $a <=> $b }

sub callback {
    my @numbers = (3, 1, 2);
    my @sorted = sort rank @numbers;
    @sorted = sort { rank() } @numbers;
    first { spin(300); 0 } @numbers;    # the block of first
    "ab" =~ /a(?{ spin(900) })b/;
}

sub compare { $a <=> $b }

sub sorting {
    my @sorted = sort compare map { $_ * 7919 % 211 } 1 .. 200;
}

sub descend ($depth) { $depth ? descend($depth - 1) : spin(20000) }
sub deep { descend(150) }
sub abyss { descend(1500) }

package Shape {
    use overload '+' => \&add;
    sub add { main::spin(2000) }
    sub größe { main::spin(2000) }
    sub 名前 { main::spin(2000) }
    sub TIESCALAR { bless [] }
    sub FETCH { main::spin(2000) }
    # Each eval in a callback starts another native loop.
    sub DESTROY { eval { eval { main::spin(1000) } } }
}

sub jumped { spin(2000) }
sub jump { goto &jumped }
sub caught { spin(2000); die }

sub kinds {
    my $shape = bless [], 'Shape';
    $shape->größe;
    $shape->名前;
    my $sum = $shape + 1;
    tie my $tied, 'Shape';
    $sum = $tied;
    my sub lexical { spin(2000) }
    lexical();
    jump();
    try { caught() } catch ($error) { }
    do(__FILE__ =~ s/scenes/included/r);
}

sub even { spin(1000) }
sub odd { spin(1000) }

# Each is freed before the next is made.
sub churn {
    state $count++;
    my $called = $count % 2 ? 'odd' : 'even';
    eval("\n" x ($count % 7) . "sub made$count { $called() } made$count()");
    delete $main::{"made$count"};
}

sub nothing { $_[0] + 1 }
sub tiny { nothing($_[0]) + 1 }
sub calls { tiny($_) for 1 .. 1000 }

sub lands { 1 }
sub leaps { goto &lands }
sub throws { die "thrown\n" }
sub catches { eval { throws() } }
sub leaves { leaps(), catches() for 1 .. 300 }

sub doze {
    syswrite STDOUT, "ready\n";
    my $line = <STDIN>;    # asleep
}

sub asleep { my @sorted = sort { doze() } 1, 2 }

sub work { spin(1000000) }

sub threaded {
    require threads;
    $_->join for map { threads->create(\&work) } 1, 2;
}

sub forks {
    fork or repeat('split', 100), exit for 1, 2;
    1 while wait > 0;
}

sub milliseconds { 1000 * sum(times) }

sub repeat ($scene, $milliseconds) {
    my $end = milliseconds() + $milliseconds;
    do { main->can($scene)->() } while milliseconds() < $end;
}

my $milliseconds = shift;
repeat($_, $milliseconds) for @ARGV;
