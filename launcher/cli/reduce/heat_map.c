/* An array with two axes as a picture that fits the terminal. Each dot is the average of the
 * elements under it. In colour a character holds two dots, one above the other. Otherwise it is one
 * dot, and is denser for a greater number. */
#include "launcher/cli/reduce/reduce.h"

#include <sys/param.h>

#define LARGEST_ZOOM 4
#define WIDEST_PICTURE 120
#define NARROWEST_PICTURE 10

/* The scale is logarithmic if most dots would otherwise get the lowest of so many shades. */
#define SHADES_THAT_SHOW 20

/* Places in the 256-colour palette, from dark blue through red to pale yellow. */
static const uint8_t colours[] = {16,  17,  18,  54,  55,  91,  127, 163,
                                  162, 161, 197, 203, 209, 215, 221, 229};
static const char characters[] = " .:-=+*#%@";
#define COLOUR_OF_NAN 244
#define CHARACTER_OF_NAN '?'

struct picture {
    size_t rows, columns; /* of the array */
    size_t height, width; /* in dots */
    double *dots;
    bool is_coloured, is_logarithmic, has_nonfinite;
    double low, high;
    int shades, margin;
};

/* The first element under a dot, along one axis. */
static size_t find_start(size_t dot, size_t dots, size_t elements) {
    return dot * elements / dots;
}

static size_t find_end(size_t dot, size_t dots, size_t elements) {
    return MAX(find_start(dot + 1, dots, elements), find_start(dot, dots, elements) + 1);
}

static double average_under(const struct picture *picture, struct cli_numbers numbers, size_t y,
                            size_t x) {
    size_t top = find_start(y, picture->height, picture->rows);
    size_t bottom = find_end(y, picture->height, picture->rows);
    size_t left = find_start(x, picture->width, picture->columns);
    size_t right = find_end(x, picture->width, picture->columns);
    double sum = 0;
    for (size_t row = top; row < bottom; row++)
        for (size_t column = left; column < right; column++)
            sum += cli_real_at(numbers, row * picture->columns + column);
    return sum / (double)((bottom - top) * (right - left));
}

/* A character is about twice as tall as it is wide. */
static void choose_size(struct picture *picture) {
    picture->margin = snprintf(NULL, 0, "%zu", picture->rows - 1);
    int room = MIN(cli_columns(stdout) - picture->margin - 3, WIDEST_PICTURE);
    size_t widest = (size_t)MAX(room, NARROWEST_PICTURE);
    size_t tallest = cli_picture_lines() * (picture->is_coloured ? 2 : 1);
    size_t stretch = picture->is_coloured ? 1 : 2;
    size_t zoom = LARGEST_ZOOM / stretch;
    while (zoom > 1 &&
           (picture->rows * zoom > tallest || picture->columns * zoom * stretch > widest))
        zoom--;
    if (picture->columns * stretch > widest)
        stretch = 1;
    picture->height = MIN(picture->rows * zoom, tallest);
    picture->width = MIN(picture->columns * zoom * stretch, widest);
}

static void choose_scale(struct picture *picture) {
    size_t count = picture->height * picture->width, positive = 0, faint = 0;
    double least_positive = INFINITY;
    picture->low = picture->high = NAN;
    for (const double *dot = picture->dots; dot < picture->dots + count; dot++) {
        picture->has_nonfinite |= !isfinite(*dot);
        if (!isfinite(*dot))
            continue;
        picture->low = fmin(picture->low, *dot);
        picture->high = fmax(picture->high, *dot);
        if (*dot > 0)
            least_positive = fmin(least_positive, *dot);
    }
    for (const double *dot = picture->dots; dot < picture->dots + count; dot++) {
        positive += *dot > 0;
        faint += *dot > 0 && *dot < picture->high / SHADES_THAT_SHOW;
    }
    picture->is_logarithmic = picture->low >= 0 && 2 * faint > positive;
    if (picture->is_logarithmic)
        picture->low = least_positive;
    else if (picture->low == picture->high && picture->low > 0)
        picture->low = 0; /* or an even map would look empty */
}

/* A logarithmic scale keeps the lowest shade for zero. */
static int find_shade(const struct picture *picture, double dot) {
    int first = picture->is_logarithmic;
    double along = (dot / 2 - picture->low / 2) / (picture->high / 2 - picture->low / 2);
    if (picture->is_logarithmic)
        along = (log(dot) - log(picture->low)) / (log(picture->high) - log(picture->low));
    if (!(along >= 0))
        return 0;
    return first + (int)lround(fmin(along, 1) * (picture->shades - 1 - first));
}

static int find_colour(const struct picture *picture, size_t y, size_t x) {
    double dot = picture->dots[y * picture->width + x];
    return isfinite(dot) ? colours[find_shade(picture, dot)] : COLOUR_OF_NAN;
}

static void print_coloured_line(const struct picture *picture, size_t y) {
    for (size_t x = 0; x < picture->width; x++) {
        printf("\033[38;5;%d", find_colour(picture, y, x));
        if (y + 1 < picture->height)
            printf(";48;5;%d", find_colour(picture, y + 1, x));
        fputs("m▀", stdout);
    }
    puts("\033[m");
}

static void print_plain_line(const struct picture *picture, size_t y) {
    putchar('|');
    for (size_t x = 0; x < picture->width; x++) {
        double dot = picture->dots[y * picture->width + x];
        putchar(isfinite(dot) ? characters[find_shade(picture, dot)] : CHARACTER_OF_NAN);
    }
    puts("|");
}

/* Each line has the first row under it, and the columns at both edges are named at the foot. */
static void print_dots(const struct picture *picture) {
    size_t labelled = SIZE_MAX;
    for (size_t y = 0; y < picture->height; y += 1 + picture->is_coloured) {
        size_t row = find_start(y, picture->height, picture->rows);
        if (row == labelled)
            printf("%*s ", picture->margin, "");
        else
            printf("%*zu ", picture->margin, row);
        labelled = row;
        (picture->is_coloured ? print_coloured_line : print_plain_line)(picture, y);
    }
    printf("%*s0", picture->margin + 2 - picture->is_coloured, "");
    if (picture->columns > 1)
        printf("%*zu", (int)picture->width - 1, picture->columns - 1);
    putchar('\n');
}

static void print_legend(const struct picture *picture) {
    printf("%.3g [", picture->low);
    for (int shade = picture->is_logarithmic; shade < picture->shades; shade++) {
        if (picture->is_coloured)
            printf("\033[48;5;%dm \033[m", colours[shade]);
        else
            putchar(characters[shade]);
    }
    printf("] %.3g", picture->high);
    if (picture->is_logarithmic)
        fputs(", logarithmic", stdout);
    if (picture->height < picture->rows || picture->width < picture->columns)
        fputs(", averaged to fit", stdout);
    if (picture->has_nonfinite)
        printf(", %s is not finite", picture->is_coloured ? "grey" : "?");
    putchar('\n');
}

void cli_draw_heat_map(struct cli_numbers numbers, size_t rows, size_t columns) {
    if (!rows || !columns)
        return;
    struct picture picture = {rows, columns,
                              .is_coloured = cli_has_colour(stdout) && cli_has_unicode()};
    picture.shades = (int)(picture.is_coloured ? sizeof colours : strlen(characters));
    choose_size(&picture);
    picture.dots = cli_allocated(calloc(picture.height * picture.width, sizeof *picture.dots));
    for (size_t y = 0; y < picture.height; y++)
        for (size_t x = 0; x < picture.width; x++)
            picture.dots[y * picture.width + x] = average_under(&picture, numbers, y, x);
    choose_scale(&picture);
    print_dots(&picture);
    print_legend(&picture);
    free(picture.dots);
}
