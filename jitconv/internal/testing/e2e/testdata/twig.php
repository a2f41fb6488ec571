<?php // Renders a page with Twig. Its filter is hot, and it sleeps if the request asks for that.
error_reporting(E_ALL & ~E_DEPRECATED); // Twig may be older than PHP
require 'Twig/autoload.php';

function planted($n) {
    for ($x = 0; $n > 0; $n--) $x = ($x * 3 + $n) & 127;
    return $x;
}

function fetch() { usleep(50000); }

$page = '{% for row in 1..200 %}<p>{{ (10000 + row)|planted }} {{ "<b>" ~ row }}</p>{% endfor %}';
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['page' => $page]));
$twig->addFilter(new Twig\TwigFilter('planted', 'planted'));
echo $twig->render('page');
if (isset($_GET['sleep'])) fetch();
