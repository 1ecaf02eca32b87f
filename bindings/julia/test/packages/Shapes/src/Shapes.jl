"An ordinary package, which the workers have not loaded until a function needs it."
module Shapes

export area

struct Square
    side::Int
end

area(square::Square) = square.side^2

end
